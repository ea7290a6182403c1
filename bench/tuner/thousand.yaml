# A thousand configs, each of which needs a compile. kernel_tuner_side.py has the same.
name: thousand
source: sum.cu

problem:
  n: {values: [2^24], match: exact}

params:
  block: [64, 128, 256, 512, 1024]
  unroll: {from: 1, to: 10, step: 1}
  pad: {from: 0, to: 9, step: 1}
  warp_tail: [0, 1]

args:
  input: {type: f32, count: n, role: in, fill: random, align: 16}
  count: {type: i32, value: n}
  result: {type: f32, count: 1, role: out}
  partials: {type: f32, count: 1024, role: scratch}
  ticket: {type: u32, count: 1, role: state}

launch:
  kernel: sum<{block}, {unroll}, {pad}, {warp_tail}>
  grid: 1024
  block: block
  args: [input, count, result, partials, ticket]

verify:
  reference: {kernel: plain_sum<double>, grid: 1, block: 1024, args: [input, count, result]}
  rtol: 2e-6

bytes: 4 * n
