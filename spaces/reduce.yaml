# The sum of an array.
name: reduce
source: ../kernels/reduce.cu

problem:
  type: {values: [f32, f64], default: f32}
  op: {values: [sum], default: sum}
  n: [2^10, 2^13, 2^16, 2^20, 2^22, 2^24, 2^28]

params:
  block: [64, 128, 256, 512, 1024]
  unroll: [1, 2, 4, 8]  # 16-byte loads that a thread has in flight
  finish: [shuffle, warp_tail, shared]
  pad: {values: [0, 1], when: finish != "shuffle"}
  items: [1, 2, 4, 8, 16, 32]  # loads that a thread makes, unless blocks_per_sm leaves it more
  blocks_per_sm: [1, 2, 4, 8, 16, 32]

let:
  loads: ceil_div(n, 16 // sizeof(type))
  grid: max(1, min(ceil_div(loads, block * items), gpu.sms * blocks_per_sm))

constraints:
  - type in ["f32", "f64"] and op == "sum"
  - unroll <= items

default: {block: 256, unroll: 4, finish: shuffle, items: 4, blocks_per_sm: 8}

args:
  input: {type: "{type}", count: n, role: in, fill: random}
  count: {type: i64, value: n}
  result: {type: "{type}", count: 1, role: out}
  block_sums: {type: "{type}", count: grid, role: scratch}
  ticket: {type: u32, count: 1, role: state}

  # For the reference alone.
  many: {type: i64, value: 131072}
  many_sums: {type: f64, count: 131072, role: scratch}
  many_magnitudes: {type: f64, count: 131072, role: scratch}
  few: {type: i64, value: 512}
  few_sums: {type: f64, count: 512, role: scratch}
  few_magnitudes: {type: f64, count: 512, role: scratch}
  magnitude: {type: f64, count: 1, role: out}

launch:
  kernel: reduce<{type}, {block}, {unroll}, {pad}, Finish::{finish}>
  grid: grid
  block: block
  args: [input, count, result, block_sums, ticket]

verify:
  reference:
    - kernel: reference::fold<{type}, f64>
      grid: 512
      block: 256
      args: [input, input, count, many_sums, many_magnitudes]
    - kernel: reference::fold<f64, f64>
      grid: 2
      block: 256
      args: [many_sums, many_magnitudes, many, few_sums, few_magnitudes]
    - kernel: reference::fold<f64, {type}>
      grid: 1
      block: 1
      args: [few_sums, few_magnitudes, few, result, magnitude]
  rtol: 2e-6 if type == "f32" else 4e-15
  scale: magnitude
  cases:
    # A tolerance hides a dropped tile; on these data the sum must be exact.
    - fill:
        input: {kernel: "reference::fill_summable<{type}>", grid: 1024, block: 256, args: [input, count]}
      rtol: 0
    - fill: {input: {uniform: [-1, 1]}}

bytes: n * sizeof(type)
