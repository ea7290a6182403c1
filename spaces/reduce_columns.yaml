# An array of shape (outer, length, inner), reduced along its middle axis.
name: reduce_columns
source: ../kernels/reduce_columns.cu
compiler: nvrtc

problem:
  type: {values: [f32], default: f32}
  op: {values: [sum], default: sum}  # or a user's `custom(MAP, COMBINE, IDENTITY)`
  result: {values: [auto], default: auto}  # the type of a user's operator
  outer: {values: [1], default: 1}
  length: {range: [2, 2^26]}
  inner: {range: [2, 2^22]}

tuned_where: elements * sizeof(type) <= 2^28 and length >= fewest

params:
  method: [tiled, short]
  block: {values: [128, 256], when: method == "tiled"}
  unroll: [8, 2, 4]  # rows that a thread has in flight
  load_bytes: {values: [16, 8, 4], when: method == "tiled"}
  across: {values: [32, 8, 128], when: method == "tiled"}  # the threads across a tile
  items: {values: [4, 1, 16], when: method == "tiled"}  # rows that a thread takes, at the least
  gather: {values: [kernel, cluster], when: method == "tiled" and gpu.cc >= 90}  # a tile's blocks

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
  team: 1 if length < 16 else 8 if length < 256 else 64 if length < 4096 else 1024  # of the reference

  elements: outer * length * inner
  size: max(1, min(8, load_bytes // sizeof(type)))  # the columns of a thread
  value_bytes: 3 * max(4, sizeof(type), sizeof(result_type) if op != "argmin" and op != "argmax" else 4)
  width: max(1, min(inner, across * size))
  # A tile of whole rows can be loaded in vectors if it has a multiple of this many.
  unit: size // min(size, width & -width)
  height: block * size // width // unit * unit or block * size // width
  tiles_across: max(1, ceil_div(inner, width))
  tiles: outer * ceil_div(inner, width)
  most_blocks: gpu.sms * (1024 if load_bytes == 4 else 512) // block  # which keep DRAM busy
  most_parts: min(most_blocks // max(1, tiles), 8 if gather == "cluster" else most_blocks)
  parts: max(1, min(ceil_div(length, height * items), most_parts)) if method == "tiled" else 1
  is_cluster: parts > 1 and gather == "cluster"
  has_second_kernel: parts > 1 and not is_cluster
  # The columns of a block of the second kernel, so that a thread takes about four partial results.
  second_width: 256 if parts <= 4 else 64 if parts <= 16 else 16 if parts <= 64 else 4 if parts <= 256 else 1
  thread_rows: ceil_div(length, parts * height)
  is_large: elements * sizeof(type) >= 2^24
  # Past 4,096 rows, one thread would also round a sum badly.
  suits_short: >-
    length <= 16 or length <= 4096 and outer * inner >= 64 * length and (sizeof(type) >= 4 or not is_large)

macros: [OPERATOR, OPERATOR_RESULT]

constraints:
  - is_float or type in ["u8", "i32", "i64"]
  - result in ["auto", "f32", "f64", "i32", "i64", "u32", "u64"]
  - >-
    is_custom or op in ["sum", "min", "max", "argmin", "argmax", "min_max", "dot"]
    or is_float and (is_variance or op in ["norm", "logsumexp"])
  - method == "short" or block * size * value_bytes <= 48Ki
  - method == "short" or load_bytes == 16 or sizeof(type) <= load_bytes

  # The rest leave out what is always slow, since a range table extends its configs to new shapes.
  - method == "tiled" or suits_short and unroll >= 4
  - method == "short" or length >= 2 * height or across == 128 and block == 128 or not suits_short
  - method == "short" or unroll == 8 or thread_rows <= (8 if unroll == 2 else 64)
  - gather != "cluster" or 8 * tiles >= most_blocks or thread_rows <= 16
  - not is_large or block == 128 or width == inner
  - not is_large or load_bytes > 4 or sizeof(type) < 4 and (inner < 2048 or inner * sizeof(type) % 8 != 0)
  # A narrow tile reads too little of each row, and a wide one needs vector loads.
  - across >= 32 or width == inner or inner % size == 0 and not is_large or elements <= 2^20
  - width <= 256 or width == inner or inner % size == 0 or not is_large
  # Few slots may be idle, unless the tile is of whole rows, and as large as can be.
  - >-
    method == "short" or not is_large or height * inner >= 0.84 * tiles_across * block * size
    or width == inner and block * load_bytes == 4Ki

default:
  - {method: tiled}
  - {method: tiled, across: 128}
  - {method: tiled, load_bytes: 8}
  - {method: tiled, load_bytes: 4}
  - {method: tiled, across: 128, block: 256}
  - {method: short}

args:
  x: {type: "{type}", count: elements, role: in}
  y: {type: "{type}", count: elements, role: in, when: op == "dot"}
  results: {type: "{result_type}", count: results_each * outer * inner, role: out}
  count: {type: i64, value: outer * inner}
  output: {struct: [results, count]}
  column_length: {type: i64, value: length}
  columns: {type: i64, value: inner}
  matrices: {struct: [column_length, columns]}
  tile_count: {type: u32, value: tiles_across}
  tile_width: {type: u32, value: width}
  tile_height: {type: u32, value: height}
  rounds: {type: u32, value: length // (parts * height)}
  last_rows: {type: u32, value: length % (parts * height)}
  tiling: {struct: [tile_count, tile_width, tile_height, rounds, last_rows]}
  partials:
    type: u8
    count: min(tiles * parts, most_blocks) * width * value_bytes if has_second_kernel else 0
    align: 8
    role: scratch
  in_cluster: {type: i32, value: 1 if is_cluster else 0}
  part_count: {type: u32, value: parts}
  block_columns: {type: u32, value: second_width}

  # For the reference alone.
  scales: {type: f64, count: results_each * outer * inner, role: out}
  total: {type: i64, value: elements}
  pitch: {type: i64, value: length}
  spans: {struct: [column_length, pitch, columns]}

launch:
  - when: method == "tiled"
    kernel: >-
      reduce_columns<op::{statistic}<{element}>,
      {element}, {second}, {block}, {across}, {size}, {unroll}>
    grid: [tiles, parts]
    block: block
    cluster: [1, parts if is_cluster else 1]
    args: [output, x, y, matrices, tiling, partials, in_cluster]
  - when: has_second_kernel
    kernel: combine_parts<op::{statistic}<{element}>, 256>
    grid: ceil_div(outer * inner, second_width)
    block: 256
    pdl: gpu.cc >= 90
    args: [output, partials, part_count, block_columns]
  - when: method == "short"
    kernel: >-
      reduce_short_columns<op::{statistic}<{element}>,
      {element}, {second}, 256, {unroll}>
    grid: ceil_div(outer * inner, 256)
    block: 256
    args: [output, x, y, matrices]

call_pattern: back-to-back  # only the second kernel has a dependent launch

verify:
  reference:
    kernel: >-
      reference::reduce_spans<reference::Statistic::{statistic}, {element}, {result_element},
      reference::Axis>
    grid: min(ceil_div(outer * inner * team, 1024), 2 * gpu.sms)
    block: [team, 1024 // team]
    args: [results, scales, count, x, y, spans]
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

bytes: elements * sizeof(type) * (2 if op == "dot" else 1) + outer * inner * results_each * sizeof(result_type)
