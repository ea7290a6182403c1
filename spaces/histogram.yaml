# Samples, counted into equal-width bins over a range.
name: histogram
source: ../kernels/histogram.cu
compiler: nvrtc

# With no flags, the commonest case is tuned. The constraints list the other types and data.
problem:
  type: {values: [u8], default: u8}
  data: {values: [mixed], default: mixed}
  bins: {values: [256], default: 256}
  count_bytes: {values: [4], default: 4}
  n:
    range: [1, "min(4Gi // sizeof(type), 2^32 - 1)"]  # so that 32-bit counts are enough
    values: [4Ki, 64Ki, 1Mi, 4Mi, 16Mi, 100Mi, 1Gi]

# The textbook kernel is block=256 width=1 unroll=1 copies=1 pad=0 items=1 blocks_per_sm=2.
params:
  block: [256, 512, 1024]
  width: [16, 1, 4]  # bytes of a load
  unroll: [1, 2, 4]  # loads that a thread has in flight
  fetch: [direct, ahead]
  cache: [normal, streaming]
  table: [shared, narrow, global]
  copies: {values: [1, 4, 8, 16, 32], when: table == "shared"}  # of the table
  pad: {values: [0, 1], when: 1 < copies < 32 or is_one_large_table}  # against bank conflicts
  merge: {values: [none, runs], when: table != "shared" or gpu.cc < 80}
  zero: {values: [inside, kernel], when: bins > 4096}
  items: [1, 2, 4, 8, 16]  # loads that a thread makes, unless blocks_per_sm leaves it more
  blocks_per_sm: [1, 2, 4, 8]
  pdl: {values: [false, true], when: may_use_pdl}  # programmatic dependent launch
  prefetch: {values: [false, true], when: gpu.cc >= 90 and (pdl or not may_use_pdl)}

let:
  # In a long call PDL gains nothing, and may spread the blocks unevenly over the SMs.
  may_use_pdl: gpu.cc >= 90 and n < 2^28 // sizeof(type)
  slots: 256 if type == "u8" else bins
  is_one_large_table: copies == 1 and table != "global" and slots > 1024
  row_words: copies + pad if copies > 1 else 1
  slot_bytes: 4 * row_words if table == "shared" else 0 if table == "global" else 2
  spare_slots: 64 if table == "narrow" else 1
  spread: 1024 + (33 * pad if copies == 1 else 0)  # the room that 1,024 words take with their gaps
  # 256 bytes are left for the spare slots and the kernel's own variables.
  parts: max(1, ceil_div(slots * slot_bytes * spread // 1024, gpu.max_shared - 256))
  wanted: min(ceil_div(n, width // sizeof(type) * block * items), gpu.sms * blocks_per_sm // parts)
  grid: max(1, wanted, ceil_div(n, 2^31))  # so that no 32-bit counter overflows

constraints:
  - type in ["u8", "u16", "i32", "f32", "f64"]
  - data in ["mixed", "uniform", "skewed", "constant"]
  - 1 <= bins <= 2^27
  - count_bytes == 8 or count_bytes == 4 and n < 2^32
  - unroll <= items <= 4 * unroll
  # Loads of a single sample suit only short inputs, and so come without the other options.
  - width in [16, sizeof(type)]
  - width == 16 or items == copies == 1 and fetch == "direct" and cache == "normal"
  - table == "shared" or type != "u8" and bins > 4096 and zero == "kernel"
  - zero == "kernel" or bins <= 2^19  # one block would take long over more
  - parts <= (8 if copies == 1 else 1)

default:
  - {block: 1024, unroll: 2, fetch: ahead, copies: 16, items: 2, blocks_per_sm: 1, pdl: true}
  - {block: 1024, unroll: 2, fetch: ahead, copies: 1, items: 4, blocks_per_sm: 1, pdl: true}
  - {block: 1024, unroll: 2, copies: 16, zero: kernel, items: 2, blocks_per_sm: 1}
  - {block: 256, unroll: 2, table: global, merge: runs, zero: kernel, items: 2, blocks_per_sm: 4}

args:
  samples:
    type: "{type}"
    count: n
    role: in
    fill: &fill
      kernel: reference::fill<{type}, reference::Data::{data}>
      grid: 1024
      block: 256
      args: [samples, count, low, high, bin_count]
  count: {type: i64, value: n}
  low: {type: f64, role: in, value: -1.5e9 if type == "i32" else 0 if sizeof(type) < 4 else -1}
  high:
    type: f64
    role: in
    value: 1.5e9 if type == "i32" else 256^sizeof(type) if sizeof(type) < 4 else 1.3
  counts: {type: u32, count: bins * count_bytes // 4, align: count_bytes, role: out}
  bin_count: {type: u32, value: bins}
  counter_width: {type: u32, value: count_bytes}
  prefetches: {type: i32, value: 1 if prefetch else 0}
  passes: {type: u32, count: 1, role: state, when: zero == "inside"}

launch:
  - kernel: clear_counts
    when: zero == "kernel"
    grid: min(ceil_div(bins, 1024), 4 * gpu.sms)
    block: 256
    pdl: pdl and may_use_pdl
    args: [counts, bin_count, counter_width]
  - kernel: >-
      histogram<Stream<{type}, {block}, {width}, {unroll}, Cache::{cache}, Fetch::{fetch}>,
      table::{table}<{copies}, {pad}>, Merge::{merge}>
    grid: [grid, parts]
    block: block
    shared_bytes: round_up((ceil_div(slots, parts) + spare_slots) * slot_bytes * spread // 1024, 16)
    pdl: pdl and may_use_pdl
    args: [samples, count, prefetches, low, high, counts, bin_count, counter_width, passes]

verify:
  reference:
    - zero: counts
    - kernel: reference::count_samples<{type}, 4000>
      grid: [2 * gpu.sms, "ceil_div(bins, 4000)"]
      block: 1024
      args: [samples, count, low, high, counts, bin_count, counter_width]
  cases:
    - fill: {samples: {<<: *fill, kernel: "reference::fill<{type}, reference::Data::awkward>"}}
    # So many samples in one bin overflow a 16-bit counter in every block.
    - problem: {n: 2^27, count_bytes: 8}
      fill: {samples: {<<: *fill, kernel: "reference::fill<{type}, reference::Data::constant>"}}
    - when: table == "narrow"
      problem: {n: 2^27}
      fill: {samples: {<<: *fill, kernel: "reference::fill<{type}, reference::Data::paired>"}}

bytes: n * sizeof(type)
