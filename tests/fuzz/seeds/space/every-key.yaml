name: every
source: kernel.cu
options: [--use_fast_math, "--maxrregcount={regs}"]
problem:
  - type: [f32, f16]
    n: {values: [1Ki, 2^20], match: at_least, default: 64}
    k: {from: 1, to: 5, step: 2, match: exact}
  - {type: f64, k: 7}
params:
  block: {from: 32, to: 256, times: 2}
  regs: 32
  PAD: [false, true]
  ratio: {values: {from: 0.1, to: 0.3, step: 0.1}, when: PAD}
let:
  blocks: min(ceil_div(n, block), 4 * gpu.sms)
  wide: '"f64" if type == "f64" else "f32"'
constraints: [block * k <= 4096, ratio < 1]
default: [{block: 64}, {block: 32, PAD: true}]
macros: [PAD, ratio]
args:
  size: {type: i64, value: len(x)}
  x: &input {type: {type}, count: n, role: in, fill: {uniform: [-1, 1]}, align: 16}
  w: {<<: *input, fill: {kernel: {kernel: ramp, grid: 1, block: 32, args: [w]}}}
  sums: {type: "{wide}", count: blocks, role: scratch, when: k > 1}
  y: {type: f32, count: 1, role: out}
  scale: {type: f32, count: 1, role: out}
launch:
  - zero: y
  - kernel: sum<{type}, {block}, {k}>
    grid: [max(blocks, 2), 1]
    block: block
    cluster: 2
    shared_bytes: block * sizeof(wide)
    pdl: gpu.cc >= 90
    cooperative: false
    when: n > 0
    args: [size, x, w, sums, y]
verify:
  reference: {kernel: plain, grid: 1, block: 1, args: [size, x, y, scale]}
  outputs: {y: {rtol: 1e-5, atol: 0, scale: scale}}
  cases: [{problem: {n: 7}, fill: {x: iota}, when: k == 1}]
bytes: n * sizeof(type)
flops: n
cache: warm
call_pattern: both
