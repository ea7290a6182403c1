# A thousand configs of the reduction, each of which needs a compile. against_kernel_tuner.py gives
# Kernel Tuner the same.
name: thousand
source: ../../kernels/reduce.cu

problem:
  n: [2^24]

params:
  block: [64, 128, 256, 512, 1024]
  unroll: {from: 1, to: 10, step: 1}
  finish: [warp_tail, shared]
  pad: {from: 0, to: 9, step: 1}

args:
  input: {type: f32, count: n, role: in, fill: random}
  count: {type: i64, value: n}
  result: {type: f32, count: 1, role: out}
  block_sums: {type: f32, count: 1024, role: scratch}
  ticket: {type: u32, count: 1, role: state}

  # For the reference alone.
  some: {type: i64, value: 4096}
  sums: {type: f64, count: 4096, role: scratch}
  magnitudes: {type: f64, count: 4096, role: scratch}
  magnitude: {type: f64, count: 1, role: out}

launch:
  kernel: reduce<f32, {block}, {unroll}, {pad}, Finish::{finish}>
  grid: 1024
  block: block
  args: [input, count, result, block_sums, ticket]

verify:
  reference:
    - kernel: reference::fold<f32, f64>
      grid: 32
      block: 128
      args: [input, input, count, sums, magnitudes]
    - kernel: reference::fold<f64, f32>
      grid: 1
      block: 1
      args: [sums, magnitudes, some, result, magnitude]
  rtol: 2e-6
  scale: magnitude

bytes: 4 * n
