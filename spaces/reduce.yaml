# The sum, minimum, maximum, argmin or argmax of an array.
name: reduce
source: ../kernels/reduce.cu
compiler: nvrtc

# With no flags, the commonest case is tuned. The constraints list the other types and operators.
problem:
  type: {values: [f32], default: f32}
  op: {values: [sum], default: sum}
  n: {range: [1, 4Gi // sizeof(type)], values: [2^10, 2^13, 2^16, 2^20, 2^22, 2^24, 2^28]}

params:
  block: [64, 128, 256, 512, 1024]
  unroll: [1, 2, 4, 8]  # 16-byte loads that a thread has in flight
  fetch: [direct, ahead]
  cache: [normal, streaming]
  finish: [shuffle, warp_tail, shared]
  gather: [mailbox, ticket]
  pad: {values: [0, 1], when: finish != "shuffle" and gather == "ticket"}
  items: [1, 2, 4, 8, 16]  # loads that a thread makes, unless blocks_per_sm leaves it more
  blocks_per_sm: [1, 2, 4, 8, 32]
  pdl: {values: [false, true], when: may_use_pdl}  # programmatic dependent launch
  prefetch: {values: [false, true], when: pdl}

let:
  is_float: type in ["f16", "bf16", "f32", "f64"]
  summed: '"f64" if type == "f64" else "f32" if is_float else "u64" if type == "u8" else "i64"'
  result_type: summed if op == "sum" else type if op in ["min", "max"] else "i64"
  element: '"Half" if type == "f16" else "BFloat16" if type == "bf16" else type'
  seeks_max: op in ["max", "argmax"]
  result_element: element if result_type == type else result_type
  # In a long call PDL gains nothing, and may spread the blocks unevenly over the SMs.
  may_use_pdl: gpu.cc >= 90 and n < 2^28 // sizeof(type)
  most_blocks: gpu.sms * blocks_per_sm
  grid: max(1, min(ceil_div(n, 16 // sizeof(type) * block * items), most_blocks))

constraints:
  - is_float or type in ["u8", "i32", "i64"]
  - op in ["sum", "min", "max", "argmin", "argmax"]
  - unroll <= items <= 4 * unroll
  # The classic one-pass kernel is here for comparison, and so comes without the other options.
  - gather == "mailbox" or fetch == "direct" and cache == "normal" and not pdl

default: {block: 512, unroll: 4, items: 4, blocks_per_sm: 8, pdl: true}

args:
  input: {type: "{type}", count: n, role: in, fill: random}
  count: {type: i64, value: n}
  prefetches: {type: i32, value: 1 if prefetch else 0}
  result: {type: "{result_type}", count: 1, role: out}
  partials: {type: u64, count: 4 * most_blocks, role: scratch}
  state: {type: u64, count: 4 * most_blocks, role: state}

  # For the reference alone.
  summaries: {type: u64, count: 5 * 512 * 256, role: scratch}
  many: {type: i64, value: 512 * 256}
  few: {type: i64, value: 512}
  magnitude: {type: f64, count: 1, role: out}

launch:
  kernel: >-
    reduce<op::{op}<{element}>,
    Stream<{element}, {block}, 16, {unroll}, Cache::{cache}, Fetch::{fetch}>,
    Finish::{finish}, {pad}, gather::{gather}>
  grid: grid
  block: block
  pdl: pdl and may_use_pdl
  args: [input, count, prefetches, result, partials, state]

verify:
  reference:
    - kernel: reference::summarise<{element}, reference::Op::{op}>
      grid: 512
      block: 256
      args: [input, count, summaries]
    - kernel: &merge reference::merge<{element}, reference::Op::{op}>
      grid: 2
      block: 256
      args: [input, summaries, many]
    - {kernel: *merge, grid: 1, block: 1, args: [input, summaries, few]}
    - kernel: reference::write_result<{element}, reference::Op::{op}, {result_element}>
      grid: 1
      block: 1
      args: [input, summaries, result, magnitude]
  rtol: 4e-15 if type == "f64" else 2e-6
  scale: magnitude
  cases:
    # A tolerance hides a dropped tile; on these data the sum must be exact.
    - when: op == "sum" and is_float
      fill:
        input: &fill
          kernel: reference::fill_summable<{element}>
          grid: 1024
          block: 256
          args: [input, count]
      rtol: 0
    - when: is_float
      fill: {input: {uniform: [-1, 1]}}
    - when: op != "sum" or not is_float
      fill: {input: {<<: *fill, kernel: "reference::fill_limit<{element}, {seeks_max}>"}}
    - when: op != "sum"
      fill: {input: {<<: *fill, kernel: "reference::plant<{element}, {seeks_max}, Spot::first>"}}
    - when: op != "sum"
      fill: {input: {<<: *fill, kernel: "reference::plant<{element}, {seeks_max}, Spot::last>"}}
    - when: op != "sum"
      fill:
        input: {<<: *fill, kernel: "reference::plant<{element}, {seeks_max}, Spot::after_edge>"}
    - when: op != "sum"
      fill: {input: {<<: *fill, kernel: "reference::plant<{element}, {seeks_max}, Spot::tied>"}}

bytes: n * sizeof(type)
