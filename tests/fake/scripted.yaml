# A space for scripted.cu. test_scripted_space() replaces any of its sections.
name: scripted
source: scripted.cu

problem:
  n: [1024]

params:
  block: [64, 128, 256]

let:
  fault: '"right"'
  micros: 10 + abs(block - 128) / 16
  shared: 0

args:
  count: {type: i64, value: n}
  time: {type: f32, value: micros}
  x: {type: f32, count: n, role: in, fill: random}
  y: {type: f32, count: n, role: out}
  ticket: {type: u32, count: 1, role: state}
  spare: {type: f32, count: n, role: scratch}

launch:
  kernel: scripted<{fault}>
  grid: 1
  block: block
  shared_bytes: shared
  args: [count, time, x, y, ticket, spare]

verify:
  reference:
    kernel: scripted<right>
    grid: 1
    block: 1
    args: [count, time, x, y, ticket, spare]

bytes: 12 * n
