# A histogram of each row of samples: in one or two dimensions, with any kind of bins, and weights.
name: histogramdd
source: ../kernels/histogramdd.cu
compiler: nvrtc

# With no flags, a bincount is tuned. The constraints list the other values.
problem:
  type: {values: [i32], default: i32}
  binning: {values: [index], default: index}
  dimensions: {values: [1], default: 1, match: exact}
  weight_type: {values: [none], default: none}
  bins: {range: [2, 2^17]}
  y_bins: {values: [1], default: 1}
  rows: {values: [1], default: 1}
  length: {range: [2^8, 2^26]}
  gap: {values: [0], default: 0}  # the elements between one row and the next

tuned_where: rows * pitch * sample_bytes <= 2^28 and rows * slots <= 2^25

params:
  block: [1024, 256, 512]
  unroll: [2, 4]  # loads of each array that a thread has in flight
  table: [shared, narrow, global]
  copies: {values: [1, 2, 4, 8, 16, 32, 128], when: table == "shared"}  # of the table
  pad: {values: [0, 1], when: has_one_large_table}
  cells_per_bin: {values: [0, 2, 4, 8, 32], when: binning == "edges"}  # at most; 0 for no guide table
  pairs: {values: [false, true], when: has_one_large_table and table == "shared" and gpu.cc >= 90}
  items: [4, 2, 16]  # loads that a thread makes, unless blocks_per_sm leaves it more
  blocks_per_sm: [1, 2, 4]

let:
  has_weights: weight_type != "none"
  is_float: type in ["f16", "bf16", "f32", "f64"]
  element: '"Half" if type == "f16" else "BFloat16" if type == "bf16" else type'
  second: element if dimensions == 2 else "Absent"
  weight: weight_type if has_weights else "f32"
  weight_element: weight_type if has_weights else "Absent"
  result_type: '"f64" if has_weights else "u64"'
  tables: '"weighted" if has_weights else "table"'
  method: binning if binning != "edges" else "guide" if cells_per_bin > 0 else "search"

  pitch: length + gap
  elements: max(0, rows * pitch - gap)
  sample_bytes: dimensions * sizeof(type) + (sizeof(weight) if has_weights else 0)
  size: min(16 // sizeof(type), 32 // sizeof(weight) if has_weights else 16)  # samples of a load
  slots: bins * y_bins
  zeroes_inside: table == "shared" and 0 < rows * slots <= 2^15  # which saves a launch
  has_one_large_table: not has_weights and table != "global" and copies == 1 and slots > 1024

  # Shared memory, in words. A table of counts has spare slots, and gaps if it is padded.
  counters: >-
    0 if table == "global" else 2 * slots * copies if has_weights
    else (slots + 1) * copies if table == "shared" else slots // 2 + 33
  table_words: round_up(counters + pad * (counters // 32 + counters // 1024), 4)
  key_words: 2 if type in ["i32", "i64", "f64"] else 1
  spare_words: (gpu.max_shared // 4 - table_words - 1) // max(1, bins + (dimensions - 1) * y_bins)  # of each bin
  cells: min(cells_per_bin, max(1, spare_words - key_words))
  words_per_bin: cells + key_words if method == "guide" else 0
  y_word: table_words + round_up(bins * words_per_bin, 2)

  wanted: min(ceil_div(length, size * block * items), gpu.sms * blocks_per_sm // max(1, rows))
  cluster_blocks: 2 if pairs else 1
  parts: round_up(max(1, wanted, ceil_div(length, 2^31)), cluster_blocks)  # so no counter overflows

constraints:
  - is_float or type in ["u8", "u16", "i32", "i64"]
  - binning in ["even", "edges"] or binning == "index" and not is_float
  - weight_type in ["none", "f32", "f64"]
  - dimensions == 2 or dimensions == 1 and y_bins == 1
  - bins >= 1 and y_bins >= 1 and slots <= 2^27
  - unroll <= items
  - table != "narrow" or not has_weights and 8 * slots > gpu.max_shared
  - copies <= 32 or has_weights
  - block * blocks_per_sm in [1024, 2048]  # threads that keep DRAM busy, and fit on an SM
  - method != "guide" or max(bins, y_bins) < 2^16
  - copies == 1 or cells == cells_per_bin  # copies must not shrink the guide table

default:
  - {copies: 16, cells_per_bin: 8}
  - {copies: 2, cells_per_bin: 8}
  - {cells_per_bin: 8}
  - {table: narrow}
  - {table: global, block: 256, blocks_per_sm: 4}

args:
  row_length: {type: i64, value: length}
  row_pitch: {type: i64, value: pitch}
  total: {type: i64, value: elements}

  x_bins: {type: u32, value: bins}
  x_low: {type: f64, role: in, value: &low '-1 if is_float else 0'}
  x_high: {type: f64, role: in, value: 'bins if binning == "index" else 1.3 if is_float else 255'}
  x_is_closed: &closed {type: i32, role: in, value: 0 if binning == "index" else 1}
  x_edges:
    type: f64
    count: bins + 1
    role: in
    when: binning == "edges"
    fill: &x_edges
      kernel: reference::fill_edges<reference::Spacing::uneven>
      grid: 64
      block: 256
      args: [x_edges, x_bins, x_low, x_high]
  x_cells: {type: u32, value: bins * cells}
  x_word: {type: u32, value: table_words}
  x_axis: {struct: [x_low, x_high, x_edges, x_bins, x_cells, x_word, x_is_closed]}
  x_test: {struct: [x_low, x_high, x_edges, x_bins, x_is_closed]}

  y_count: {type: u32, value: y_bins}
  y_low: {type: f64, role: in, value: *low}
  y_high: {type: f64, role: in, value: 'y_bins if binning == "index" else 0.7 if is_float else 100'}
  y_is_closed: *closed
  y_edges:
    type: f64
    count: y_bins + 1
    role: in
    when: binning == "edges" and dimensions == 2
    fill: {<<: *x_edges, args: [y_edges, y_count, y_low, y_high]}
  y_cells: {type: u32, value: y_bins * cells}
  y_first_word: {type: u32, value: y_word}
  y_axis: {struct: [y_low, y_high, y_edges, y_count, y_cells, y_first_word, y_is_closed]}
  y_test: {struct: [y_low, y_high, y_edges, y_count, y_is_closed]}

  x:
    type: "{type}"
    count: elements
    role: in
    fill: &x
      kernel: reference::fill_samples<{element}, reference::Spread::mixed, 0>
      grid: 1024
      block: 256
      args: [x, total, x_test]
  y:
    type: "{type}"
    count: elements
    role: in
    when: dimensions == 2
    fill: &y
      <<: *x
      kernel: reference::fill_samples<{element}, reference::Spread::mixed, 1>
      args: [y, total, y_test]
  weights: {type: "{weight}", count: elements, role: in, when: has_weights}
  samples: {struct: [x, y, weights, row_length, row_pitch]}
  results: {type: "{result_type}", count: rows * slots, role: out}
  permits: {type: u32, count: 1, role: state, when: zeroes_inside}
  row_count: {type: i64, value: rows}  # for the reference

launch:
  - {zero: results, when: not zeroes_inside}
  - kernel: >-
      histogramdd<binning::{method}, {tables}::{table}<{copies}, {pad}>,
      {element}, {second}, {weight_element}, {block}, {size}, {unroll}, {pairs}>
    grid: [rows, parts]
    cluster: [1, cluster_blocks]
    block: block
    shared_bytes: 4 * (y_word + (y_bins * words_per_bin if dimensions == 2 else 0))
    args: [results, samples, x_axis, y_axis, permits]

verify:
  reference:
    - zero: results
    - kernel: reference::count_rows<{element}, {weight}, {result_type}>
      grid: 8 * gpu.sms
      block: 256
      args: [results, x, y, weights, row_count, row_length, row_pitch, x_test, y_test]
  rtol: 1e-11
  cases:
    - fill: &awkward
        x: {<<: *x, kernel: "reference::fill_samples<{element}, reference::Spread::awkward, 0>"}
        y: {<<: *y, kernel: "reference::fill_samples<{element}, reference::Spread::awkward, 1>"}
    - when: binning == "edges"
      fill:
        <<: *awkward
        x_edges: {<<: *x_edges, kernel: "reference::fill_edges<reference::Spacing::geometric>"}
    # So many samples in one bin overflow a 16-bit counter in every block.
    - when: table == "narrow"
      problem: {rows: 1, length: 2^27}
      fill:
        x: {<<: *x, kernel: "reference::fill_samples<{element}, reference::Spread::constant, 0>"}
        y: {<<: *y, kernel: "reference::fill_samples<{element}, reference::Spread::constant, 1>"}

bytes: rows * (length * sample_bytes + 8 * slots)
