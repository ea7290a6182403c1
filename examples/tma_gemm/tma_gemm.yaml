name: tma_gemm
source: tma_gemm.cu
options: [-arch=sm_90a]

problem: {m: 4096, n: 4096, k: 4096}

params:
  bm: [128, 256]
  bn: [128, 256]
  stages: [3, 4, 6]
  swizzle: [32, 64, 128]
  band: [1, 8, 16]

# The tensor maps add their own, such as that k is a multiple of 8.
constraints:
  - bm * bn <= 128 * 256 # the sums must fit in registers
  - n % 2 == 0           # C is stored in pairs

default: {bm: 128, bn: 128, stages: 3, swizzle: 64, band: 1}

let:
  bk: swizzle // 2

args:
  rows: {type: i32, value: m}
  columns: {type: i32, value: n}
  depth: {type: i32, value: k}
  band_rows: {type: i32, value: band}
  a: {type: bf16, count: m * k, role: in, fill: {uniform: [-1, 1]}}
  b: {type: bf16, count: n * k, role: in, fill: {uniform: [-1, 1]}}
  c: {type: bf16, count: m * n, role: out, align: 4}
  a_map: {tensor_map: a, shape: [m, k], box: [bm, bk], swizzle: swizzle, l2_promotion: 128}
  b_map: {tensor_map: b, shape: [n, k], box: [bn, bk], swizzle: swizzle, l2_promotion: 128}

launch:
  kernel: tma_gemm<{bm}, {bn}, {stages}, {swizzle}>
  grid: min(ceil_div(m, bm) * ceil_div(n, bn), gpu.sms)
  block: 288
  shared_bytes: 1024 + stages * ((bm + bn) * swizzle + 16) # room to align, slices and barriers
  args: [rows, columns, depth, a_map, b_map, c, band_rows]

verify:
  reference:
    kernel: plain_gemm
    grid:
      - ceil_div(m, 32)
      - ceil_div(n, 32)
    block: [32, 32]
    args: [rows, columns, depth, a, b, c]
  rtol: 0.01 # the next value of bf16
  atol: 2e-5 * k
  cases:
    - problem: {m: 333, n: 258, k: 72}

link: [cublas]
baselines:
  cublas: {host: cublas_gemm, args: [rows, columns, depth, a, b, c, stream]}

flops: 2 * m * n * k
