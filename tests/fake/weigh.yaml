name: weigh
source: weigh.cu

problem:
  n: [8]

params:
  block: [64, 128]

args:
  offset: {type: i8, value: -3}
  gain: {type: i16, value: 2}
  count: {type: i64, value: n}
  unused: {type: f32, value: n}
  x: {type: f32, count: n, role: in, fill: iota}
  y: {type: f32, count: n, role: out}
  job: {struct: [offset, x, gain, count, y, unused]}
  weight_count: {type: i32, value: "min(4, n + 1)"}
  weights: {type: f32, count: 4, fill: iota, symbol: "scales::weights"}

launch:
  kernel: scales::weigh<{block}>
  grid: ceil_div(n, block)
  block: block
  args: [weight_count, job]
