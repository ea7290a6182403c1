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
  method: [short, long]
  block: {values: [128, 64, 256], when: method == "long"}
  lanes: {values: [1, 2, 4, 8], when: method == "short"}  # that share a short segment
  loads: {values: [32, 64], when: method == "short"}  # of a lane, past which the whole warp helps
  window_kib: {values: [4, 2], when: method == "short"}  # that a warp copies into shared memory
  items: [32, 8]  # places of the path for each thread, at the least
  blocks_per_sm: [8, 32, 64]  # that have shares, at the most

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

  is_short: method == "short"
  mean_bytes: n * sizeof(type) // max(1, segments)
  unroll: 4 if is_short else 8  # loads that a thread has in flight, in a long segment
  block_shares: block // 32 if is_short else 1
  most_shares: gpu.sms * blocks_per_sm * block_shares
  end_places: 16 * lanes if is_short else 0
  places: n + segments * end_places
  share: max(block // block_shares * items, ceil_div(places, most_shares))
  has_shares: segments > 0 and (is_short or n > share)
  shares: round_up(ceil_div(places, share), block_shares) if has_shares else 0

macros: [OPERATOR, OPERATOR_RESULT]

constraints:
  - is_float or type in ["u8", "i32", "i64"]
  - result in ["auto", "f32", "f64", "i32", "i64", "u32", "u64"]
  - >-
    is_custom or op in ["sum", "min", "max", "argmin", "argmax", "min_max"]
    or is_float and (is_variance or op in ["norm", "logsumexp"])
  - offset_type == "i64" or offset_type == "i32" and n < 2^31
  - share < 2^30
  # Each method is slow where the other suits, and so is a block with little to load.
  - not is_short or mean_bytes < 8Ki
  - is_short or mean_bytes >= 48 * block or segments * block <= 1024 * gpu.sms

default:
  - {method: short}
  - {method: long, blocks_per_sm: 32}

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
  share_places: {type: i32, value: share}
  places_of_end: {type: i32, value: end_places}
  path: {struct: [offsets, count, total, share_places, places_of_end]}
  window: {type: i32, value: window_kib * 1024 // sizeof(type)}
  longest: {type: i32, value: lanes * loads}
  share_count: {type: i32, value: shares}
  fraction: {type: u32, value: "0 if is_short else ceil_div(shares * 2^32, max(1, segments + shares))"}
  pieces: {type: u64, count: "8 * min(shares, most_shares)", role: scratch}

  # For the reference alone.
  scales: {type: f64, count: results_each * segments, role: out}
  spans: {struct: [offsets]}

launch:
  - when: is_short
    kernel: >-
      reduce_short_segments<op::{statistic}<{element}>,
      {element}, {offset_type}, {block}, {lanes}, {unroll}>
    grid: shares // block_shares
    block: block
    shared_bytes: block_shares * (window_kib * 1024 + 16)
    args: [output, x, path, window, longest, pieces]
  - when: not is_short
    kernel: >-
      reduce_long_segments<op::{statistic}<{element}>,
      {element}, {offset_type}, {block}, {unroll}>
    grid: segments + shares
    block: block
    args: [output, x, path, fraction, pieces]
  - kernel: join_pieces<op::{statistic}<{element}>>
    grid: ceil_div(shares, 128)
    block: 128
    pdl: gpu.cc >= 90
    args: [output, pieces, share_count]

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
