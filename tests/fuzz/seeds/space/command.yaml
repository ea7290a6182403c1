name: command
source: kernel.cu
params: {format: [csr, ell]}
args:
  rows: {type: i32, value: len(x)}
  alpha: {type: f64, value: 0.5}
  shape: {struct: [rows, alpha, x]}
  x: {type: f32, role: in, file: "{format}.npy"}
  taps: {type: f32, count: 9, role: in, symbol: filter}
  y: {type: f32, count: 4, role: out}
launch: {kernel: k, grid: 1, block: 32, args: [shape, taps, y]}
verify:
  command: [python3, reference.py]
