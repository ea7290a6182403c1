# Run make_matrices.py first: it writes the files in data/.
name: spmv
source: spmv.cu

problem:
  matrix: [stencil, graph]

params:
  format: [csr_thread, csr_warp, ell]
  block: [64, 128, 256, 512]
  lanes: {values: [2, 4, 8, 16, 32], when: format == "csr_warp"}

default: {format: csr_thread, block: 256, lanes: 2}

let:
  n: len(starts) - 1

args:
  rows: {type: i32, value: n}
  starts: {type: i32, role: in, file: "data/{matrix}/starts.npy"}
  columns: {type: i32, role: in, file: "data/{matrix}/columns.npy"}
  values: {type: f32, role: in, file: "data/{matrix}/values.npy"}
  csr: {struct: [rows, starts, columns, values]}

  ell_width: {type: i32, value: len(ell_values) // n}
  ell_columns: {type: i32, role: in, file: "data/{matrix}/ell_columns.npy"}
  ell_values: {type: f32, role: in, file: "data/{matrix}/ell_values.npy"}
  ell: {struct: [rows, ell_width, ell_columns, ell_values]}

  x: {type: f32, role: in, file: "data/{matrix}/x.npy"}
  y: {type: f32, count: n, role: out}
  magnitude: {type: f32, count: n, role: out}

launch:
  - when: format == "csr_thread"
    kernel: csr_by_thread
    grid: ceil_div(n, block)
    block: block
    args: [csr, x, y]
  - when: format == "csr_warp"
    kernel: csr_by_warp<{lanes}>
    grid: ceil_div(n, block // lanes)
    block: block
    args: [csr, x, y]
  - when: format == "ell"
    kernel: ell
    grid: ceil_div(n, block)
    block: block
    args: [ell, x, y]

# A row's terms may cancel, so its tolerance is relative to the sum of their magnitudes.
verify:
  expect:
    y: data/{matrix}/y.npy
    magnitude: data/{matrix}/magnitude.npy
  scale: magnitude

bytes: 8 * len(values) + 8 * n + 4 * len(x)
flops: 2 * len(values)
