# Ragged segments of an array, each reduced to one value.
name: reduce_segments
source: ../kernels/reduce_segments.cu
compiler: nvrtc

problem:
  type: {values: [f32], default: f32}
  op: {values: [sum], default: sum}  # or a user's `custom(MAP, COMBINE, IDENTITY)`
  result: {values: [auto], default: auto}  # the type of a user's operator
  offset_type: {values: [i32], default: i32}
  segments: {range: [1, 2^24]}
  n: {range: [2^8, 2^26]}

tuned_where: n >= max(fewest * segments, segments // 4)

params:
  block: [256, 128]
  lanes: [4, 1, 2, 8, 16, 32]  # that share a short segment
  unroll: [4, 1, 2, 8]  # loads that a thread has in flight
  loads: {values: [8, 2, 4, 16, 32], when: lanes < 32}  # of a lane, past which a segment is long
  ahead_kib: {values: [0, 1, 2, 4], when: gpu.cc >= 90}  # that a warp prefetches into L2
  items: [16, 4, 64]  # places of the path for each lane, at the least
  blocks_per_sm: [4, 2, 6, 8, 16, 32]

let:
  is_float: type in ["f16", "bf16", "f32", "f64"]
  is_custom: result != "auto"
  is_variance: op in ["variance", "sample_variance"]
  element: '"Half" if type == "f16" else "BFloat16" if type == "bf16" else type'
  second: element if op == "dot" else "Absent"
  summed: '"f64" if type == "f64" else "f32" if is_float else "u64" if type == "u8" else "i64"'
  result_type: >-
    result if is_custom else type if op in ["min", "max", "min_max"]
    else "i64" if op in ["argmin", "argmax"] else summed
  result_element: element if result_type == type else result_type
  results_each: 2 if is_variance or op == "min_max" else 1
  fewest: 2 if op == "sample_variance" else 1 if is_variance else 0  # elements that give a number
  statistic: '"custom" if is_custom else op'
  OPERATOR_RESULT: result if is_custom else "void"
  OPERATOR: op if is_custom else ""
  team: 1 if n // max(1, segments) < 16 else 8 if n // max(1, segments) < 256 else 64 if n // max(1, segments) < 4096 else 1024  # of the reference

  warps: block // 32
  share: max(32 * items, ceil_div(n + segments, gpu.sms * blocks_per_sm * warps))
  grid: ceil_div(n + segments, share * warps) if segments > 0 else 0

macros: [OPERATOR, OPERATOR_RESULT]

constraints:
  - is_float or type in ["u8", "i32", "i64"]
  - result in ["auto", "f32", "f64", "i32", "i64", "u32", "u64"]
  - >-
    is_custom or op in ["sum", "min", "max", "argmin", "argmax", "min_max", "dot"]
    or is_float and (is_variance or op in ["norm", "logsumexp"])
  - offset_type == "i64" or offset_type == "i32" and n < 2^31
  - share < 2^31

default: {ahead_kib: 2}

args:
  x: {type: "{type}", count: n, role: in}
  y: {type: "{type}", count: n, role: in, when: op == "dot"}
  results: {type: "{result_type}", count: results_each * segments, role: out}
  count: {type: i64, value: segments}
  output: {struct: [results, count]}
  total: {type: i64, value: n}
  least_length: {type: i64, value: fewest}  # for the fill
  offsets:
    type: "{offset_type}"
    count: segments + 1
    role: in
    fill: &offsets
      kernel: reference::fill_offsets<{offset_type}, reference::Lengths::mixed>
      grid: 1024
      block: 256
      args: [offsets, count, total, least_length]
  warp_share: {type: i64, value: share}
  path: {struct: [offsets, count, total, warp_share]}
  longest: {type: i32, value: lanes * loads * 16 // sizeof(type)}
  ahead: {type: i32, value: ahead_kib * 1024 // sizeof(type)}
  pieces: {type: u64, count: "7 * warps * min(grid, gpu.sms * blocks_per_sm)", role: scratch}

  # For the reference alone.
  scales: {type: f64, count: results_each * segments, role: out}
  spans: {struct: [offsets]}

launch:
  - kernel: >-
      reduce_segments<op::{statistic}<{element}>,
      {element}, {second}, {offset_type}, {block}, {lanes}, {unroll}>
    grid: grid
    block: block
    args: [output, x, y, path, longest, ahead, pieces]
  - kernel: join_pieces<op::{statistic}<{element}>, {offset_type}>
    grid: grid
    block: block
    pdl: gpu.cc >= 90
    args: [output, path, pieces]

call_pattern: back-to-back  # only the second kernel has a dependent launch

verify:
  reference:
    kernel: >-
      reference::reduce_spans<reference::Statistic::{statistic}, {element}, {result_element},
      reference::Segments<{offset_type}>>
    grid: min(ceil_div(segments * team, 1024), 2 * gpu.sms)
    block: [team, 1024 // team]
    args: [results, scales, count, x, y, spans]
  rtol: 1e-12 if result_type == "f64" else 1e-5
  scale: scales
  cases:
    # A tolerance hides a dropped element; on these data a sum must be exact, and extremes tie.
    - when: op in ["sum", "argmin", "argmax"] and type != "u8"
      fill:
        x: &fill {kernel: "reference::fill_summable<{element}>", grid: 1024, block: 256, args: [x, total]}
      rtol: 0
    - when: op in ["argmin", "argmax", "logsumexp"]
      fill: {x: {<<: *fill, kernel: 'reference::fill_limit<{element}, {op != "argmin"}>'}}
    - when: is_float and not is_custom
      fill: {x: {uniform: [-300, 100]}}
    - when: is_variance  # a sum of squares would lose it
      fill: {x: {uniform: [1000, 1001]}}
    - fill:
        offsets:
          <<: *offsets
          kernel: reference::fill_offsets<{offset_type}, reference::Lengths::one_long>

bytes: >-
  n * sizeof(type) * (2 if op == "dot" else 1)
  + segments * (sizeof(offset_type) + results_each * sizeof(result_type))
