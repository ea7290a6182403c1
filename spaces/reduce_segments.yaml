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
  block: [128, 256]
  lanes: [4, 1, 2, 8, 32]  # that share a short segment
  loads: {values: [32, 16, 64], when: lanes < 32}  # of a lane, past which the whole warp helps
  window_kib: [4, 1, 2, 8]  # that a warp copies into shared memory
  unroll: [4, 8]  # loads that a thread has in flight, in a long segment
  items: [32, 8, 128]  # places of the path for each lane, at the least
  blocks_per_sm: [16, 4, 8, 32, 64]

let:
  is_float: type in ["f16", "bf16", "f32", "f64"]
  is_custom: result != "auto"
  is_variance: op in ["variance", "sample_variance"]
  element: '"Half" if type == "f16" else "BFloat16" if type == "bf16" else type'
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
  team: 1 if n < 16 * segments else 8 if n < 256 * segments else 64  # of the reference

  warps: block // 32
  end_places: 16 * lanes
  places: n + segments * end_places
  share: max(32 * items, ceil_div(places, gpu.sms * blocks_per_sm * warps))
  grid: ceil_div(places, share * warps) if segments > 0 else 0

macros: [OPERATOR, OPERATOR_RESULT]

constraints:
  - is_float or type in ["u8", "i32", "i64"]
  - result in ["auto", "f32", "f64", "i32", "i64", "u32", "u64"]
  - >-
    is_custom or op in ["sum", "min", "max", "argmin", "argmax", "min_max"]
    or is_float and (is_variance or op in ["norm", "logsumexp"])
  - offset_type == "i64" or offset_type == "i32" and n < 2^31
  - share < 2^30

args:
  x: {type: "{type}", count: n, role: in}
  y: {type: "{type}", count: n, role: in, when: false}  # which the reference takes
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
  warp_share: {type: i32, value: share}
  places_of_end: {type: i32, value: end_places}
  path: {struct: [offsets, count, total, warp_share, places_of_end]}
  window: {type: i32, value: window_kib * 1024 // sizeof(type)}
  longest: {type: i32, value: lanes * loads}
  warp_count: {type: i32, value: grid * warps}
  pieces: {type: u64, count: "8 * warps * min(grid, gpu.sms * blocks_per_sm)", role: scratch}

  # For the reference alone.
  scales: {type: f64, count: results_each * segments, role: out}
  spans: {struct: [offsets]}

launch:
  - kernel: >-
      reduce_segments<op::{statistic}<{element}>,
      {element}, {offset_type}, {block}, {lanes}, {unroll}>
    grid: grid
    block: block
    shared_bytes: warps * (window_kib * 1024 + 16)
    args: [output, x, path, window, longest, pieces]
  - kernel: join_pieces<op::{statistic}<{element}>>
    grid: ceil_div(grid * warps, 128)
    block: 128
    pdl: gpu.cc >= 90
    args: [output, pieces, warp_count]

call_pattern: back-to-back  # only the second kernel has a dependent launch

verify:
  reference:
    - &reference
      kernel: >-
        reference::reduce_spans<reference::Statistic::{statistic}, {element}, {result_element},
        reference::Segments<{offset_type}>>
      grid: min(segments, 2 * gpu.sms)
      block: [team, 1024 // team]
      args: [results, scales, count, x, y, spans]
    - {<<: *reference, block: 1024}
  rtol: 1e-12 if result_type == "f64" else 1e-5
  scale: scales
  cases:
    # A tolerance hides a dropped element; on these data a sum must be exact, and extremes tie.
    - when: op in ["sum", "argmin", "argmax"] and type != "u8"
      fill:
        x: &fill
          kernel: reference::fill_summable<{element}>
          grid: 1024
          block: 256
          args: [x, total]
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

bytes: n * sizeof(type) + segments * (sizeof(offset_type) + results_each * sizeof(result_type))
