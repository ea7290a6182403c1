# Sections for test_scripted_space(): the times of a reduction, with cliffs at one block, at each
# wave and where `early` stops working. The data does not grow with `n`.
problem:
  n: {range: [1, 2^30]}
params:
  block: [64, 128, 256, 512, 1024]
  items: [1, 2, 4, 8, 16]
  per_sm: [1, 2, 4, 8, 32]
  early: [0, 1]
let:
  fault: '"right"'
  shared: 0
  blocks: min(ceil_div(n, 4 * block * items), 132 * per_sm)
  loads: ceil_div(n, 4 * block * max(blocks, 1))
  waves: ceil_div(blocks, 132 * (2048 // block))
  latency: (0.25 + block / 4000) * waves * ceil_div(loads, min(items, 8)) + 0.01 * items
  gather: 0 if blocks <= 1 else 0.7 + blocks / block / 3
  stream: n / 750000 * (1 + 0.08 / items + 20 / block / per_sm)
  micros: (1.5 + gather + latency / 4 + max(latency * 0.75, stream)) * (1 if not early else 0.9 if n < 2^26 else 1.12)
default: {block: 512, items: 4, per_sm: 8}
