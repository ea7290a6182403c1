# Bytes, counted into 256 bins.
name: histogram
source: ../kernels/histogram.cu

problem:
  type: {values: [u8], default: u8}
  bins: {values: [256], match: exact, default: 256}
  n: [4Ki, 64Ki, 1Mi, 4Mi, 16Mi, 100Mi, 1Gi]

# The textbook kernel is block=256 width=1 unroll=1 copies=1 pad=0 items=1 blocks_per_sm=2.
params:
  block: [128, 256, 512, 1024]
  width: [16, 1]  # bytes of a load
  unroll: [1, 2, 4]  # loads that a thread has in flight
  copies: [1, 2, 4, 8, 16, 32]  # of the table in shared memory
  pad: {values: [0, 1], when: copies > 1}
  items: [1, 2, 4, 8, 16]  # loads that a thread makes, unless blocks_per_sm leaves it more
  blocks_per_sm: [1, 2, 4, 8]

let:
  wanted: min(ceil_div(n, width * block * items), gpu.sms * blocks_per_sm)
  grid: max(1, wanted, ceil_div(n, 2^31))  # so that no 32-bit counter wraps

constraints:
  - type == "u8" and bins == 256
  - unroll <= items
  - width == 16 or items == copies == 1  # byte loads are here only for comparison

default: {block: 512, width: 16, unroll: 2, copies: 8, items: 2, blocks_per_sm: 2}

args:
  samples: {type: u8, count: n, role: in, fill: random}
  count: {type: i64, value: n}
  counts: {type: u64, count: bins, role: out}

launch:
  - {zero: counts, when: grid > 1}
  - kernel: histogram<{block}, {width}, {unroll}, {copies}, {pad}>
    grid: grid
    block: block
    args: [samples, count, counts]

verify:
  reference:
    - zero: counts
    - kernel: reference::count<u8, 256>
      grid: gpu.sms
      block: 128
      args: [samples, count, counts]
  cases:
    - fill: {samples: 255}

bytes: n
