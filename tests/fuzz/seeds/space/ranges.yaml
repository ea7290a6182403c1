name: saxpy
source: saxpy.cu

problem:
  type: [f32, f64]
  m: {range: [64, 8192], multiple_of: 64}
  n: {range: [1, 2^32 // sizeof(type)], values: [2^16, 2^20]}

params:
  block: [64, 128, 256, 512, 1024]
  items: {from: 1, to: 8, times: 2}

constraints:
  - block * items <= 4096

default: {block: 256, items: 1}

args:
  count: {type: i64, value: n}
  a: {type: f32, value: 2.5}
  x: {type: f32, count: n, role: in, fill: random}
  y: {type: f32, count: n, role: inout, fill: random}

launch:
  kernel: saxpy<{block}, {items}>
  grid: ceil_div(n, block * items)
  block: block
  args: [count, a, x, y]

bytes: 12 * n
