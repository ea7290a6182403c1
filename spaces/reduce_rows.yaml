# Each row of a matrix, reduced to one value.
name: reduce_rows
source: ../kernels/reduce_rows.cu
compiler: nvrtc

problem:
  type: {values: [f32], default: f32}
  op: {values: [sum], default: sum}  # or a user's `custom(MAP, COMBINE, IDENTITY)`
  result: {values: [auto], default: auto}  # the type of a user's operator
  rows: {range: [1, 2^26]}
  length: {range: [2, 2^26]}
  gap: {values: [0], default: 0}  # the elements between one row and the next

tuned_where: rows * pitch * sizeof(type) <= 2^28 and length >= fewest

params:
  method: [short, tiny, staged, long]
  lanes: {values: [32, 1, 2, 4, 8, 16], when: method != "long"}  # that share a row
  block: {values: [256, 64, 128, 512], when: method == "long"}
  unroll: [4, 2, 8]  # loads that a thread has in flight
  gather: {values: [ticket, mailbox, cluster], when: method == "long" and may_split}
  blocks_per_sm: {values: [8, 32], when: method == "long" and may_split}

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

  pitch: length + gap
  elements: max(0, rows * pitch - gap)
  row_bytes: sizeof(type) * (2 if op == "dot" else 1) * (pitch if method == "staged" else length)
  is_aligned: pitch * sizeof(type) % 16 == 0
  threads: block if method == "long" else 256 if method == "tiny" else 128
  teams: threads // lanes
  block_bytes: 8Ki if method == "staged" else 4Ki if method == "tiny" else 0  # if the GPU is full
  turns: min(block_bytes // (teams * max(4, row_bytes)), rows // (teams * 4 * gpu.sms))
  block_rows: teams * max(1, turns)
  may_split: rows <= 16 * gpu.sms
  most_parts: 8 if gather == "cluster" else gpu.sms * blocks_per_sm // max(1, rows)
  parts: max(1, min(row_bytes // (16 * unroll * block), most_parts)) if may_split else 1
  row_threads: parts * block if method == "long" else lanes
  thread_bytes: row_bytes // row_threads
  fills_gpu: rows * row_threads > 512 * gpu.sms
  layers: max(1, ceil_div(rows, 65535))

macros: [OPERATOR, OPERATOR_RESULT]

constraints:
  - is_float or type in ["u8", "i32", "i64"]
  - result in ["auto", "f32", "f64", "i32", "i64", "u32", "u64"]
  - >-
    is_custom or op in ["sum", "min", "max", "argmin", "argmax", "min_max", "dot"]
    or is_float and (is_variance or op in ["norm", "logsumexp"])
  - method != "long" or rows < 2^31
  - gather != "cluster" or gpu.cc >= 90
  - gather != "mailbox" or not (is_variance and type == "f64")  # which is too large for a slot

  # The rest leave out what is always slow, since a range table extends its configs to new shapes.
  - method != "tiny" or lanes == 1 and length <= 16 and unroll >= 4
  - >-
    method != "staged" or lanes <= 8 and unroll >= 4 and teams * row_bytes <= 32Ki
    and not is_aligned and pitch <= 64 * lanes and (lanes == 1 or length >= 16 * lanes)
  # On a long row, few lanes coalesce badly, and would round a sum badly too. They load most of an
  # unaligned row one element at a time.
  - method != "short" or thread_bytes <= max(64, 32 * lanes) and (lanes >= 4 or is_aligned)
  - method != "short" or thread_bytes >= (32 if fills_gpu else 8) or lanes == 1 or lanes == 4 and gap > 0
  - method != "long" or thread_bytes >= (48 if fills_gpu and parts == 1 else 4)
  - unroll > 2 or thread_bytes <= (64 if method == "long" else 32)
  - gather != "cluster" or thread_bytes <= 256 and not fills_gpu
  - method != "long" or parts <= 12 * gpu.sms  # since one block combines them all

default:
  - {method: tiny, lanes: 1}
  - {method: short, lanes: 1}
  - {method: short, lanes: 2}
  - {method: short, lanes: 4}
  - {method: staged, lanes: 2, unroll: 8}
  - {method: staged, lanes: 1, unroll: 8}
  - {method: short, lanes: 8, unroll: 8}
  - {method: long, unroll: 8}
  - {method: short, lanes: 32, unroll: 8}

args:
  x: {type: "{type}", count: elements, role: in}
  y: {type: "{type}", count: elements, role: in, when: op == "dot"}
  results: {type: "{result_type}", count: results_each * rows, role: out}
  count: {type: i64, value: rows}
  output: {struct: [results, count]}
  row_length: {type: i64, value: length}
  row_pitch: {type: i64, value: pitch}
  layout: {struct: [row_length, row_pitch]}
  rows_of_block: {type: i32, value: block_rows}
  partials: {type: u64, count: &slots "4 * min(rows * parts, 128 * gpu.sms) if parts > 1 else 0", role: scratch}
  state: {type: u64, count: *slots, role: state}

  # For the reference alone.
  scales: {type: f64, count: results_each * rows, role: out}
  total: {type: i64, value: elements}
  one: {type: i64, value: 1}
  spans: {struct: [row_length, row_pitch, one]}

launch:
  - when: method != "long"
    kernel: >-
      reduce_{method}_rows<op::{statistic}<{element}>,
      {element}, {second}, {threads}, {lanes}, {unroll}>
    grid: ceil_div(rows, block_rows)
    block: threads
    shared_bytes: block_rows * row_bytes + 64 if method == "staged" else 0
    args: [output, x, y, layout, rows_of_block]
  - when: method == "long"
    kernel: >-
      reduce_long_rows<op::{statistic}<{element}>,
      {element}, {second}, {block}, {unroll}, gather::{gather}>
    grid: [parts, "ceil_div(rows, layers)", layers]
    block: block
    cluster: parts if gather == "cluster" else 1
    args: [output, x, y, layout, partials, state]

verify:
  reference:
    kernel: >-
      reference::reduce_spans<reference::Statistic::{statistic}, {element}, {result_element},
      reference::Axis>
    grid: min(ceil_div(rows * team, 1024), 2 * gpu.sms)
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

bytes: rows * (length * sizeof(type) * (2 if op == "dot" else 1) + results_each * sizeof(result_type))
