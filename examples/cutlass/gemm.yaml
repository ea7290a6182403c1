# A CUTLASS 3 GEMM, tuned through its host function. CUTLASS's headers come from its Python package:
#   pip install --no-deps --target examples/cutlass/package nvidia-cutlass==4.2.0.0
name: cutlass_gemm
source: gemm.cu
options: [-std=c++17, -arch=sm_90a, -DNDEBUG, -Ipackage/cutlass_library/source/include]
link: [cublas]

problem: {m: [4096], n: [4096], k: [4096]}

params:
  schedule: [cooperative, pingpong]
  tile_m: [128, 64, 256]
  tile_n: [256, 128]
  cluster_m: [2, 1]
  cluster_n: [1, 2]
  swizzle: [1, 2, 4, 8]

let:
  warpgroups: 2 if schedule == "cooperative" else 1  # that share a tile

constraints:
  - n % 8 == 0 and k % 8 == 0                   # every row starts at a multiple of 16 bytes
  - tile_m >= 64 * warpgroups                   # the rows of one wgmma
  - tile_m * tile_n <= 128 * 128 * warpgroups   # the sums fit in registers

args:
  rows: {type: i32, value: m}
  columns: {type: i32, value: n}
  depth: {type: i32, value: k}
  band: {type: i32, value: swizzle}
  a: {type: bf16, count: m * k, role: in, fill: random, align: 16}
  b: {type: bf16, count: n * k, role: in, fill: random, align: 16}
  c: {type: bf16, count: m * n, role: out, align: 16}

launch:
  host: run_gemm<{schedule}, {tile_m}, {tile_n}, {cluster_m}, {cluster_n}>
  args: [rows, columns, depth, band, a, b, c, stream]

verify:
  reference: &cublas {host: cublas_gemm, args: [rows, columns, depth, a, b, c, stream]}

baselines:
  cublas: *cublas

flops: 2 * m * n * k
