name: launchers
source: launchers.cu
link: [cublas]
problem: {n: [2^20]}
params:
  way: [given_stream, default_stream, too_large, traps, allocates, synchronises, by_cublas]
args:
  count: {type: i32, value: n}
  x: {type: f32, count: n, role: in}
  half: {type: f32, count: n, role: scratch}
  y: {type: f32, count: n, role: out}
launch:
  - {host: "launch<{way}>", args: [count, x, half, stream]}
  - {kernel: twice, grid: "ceil_div(n, 256)", block: 256, args: [count, half, y]}
verify:
  reference:
    - {kernel: twice, grid: "ceil_div(n, 256)", block: 256, args: [count, x, half]}
    - {kernel: twice, grid: "ceil_div(n, 256)", block: 256, args: [count, half, y]}
