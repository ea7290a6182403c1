name: transpose
source: transpose.cu

problem:
  - {rows: 4096, columns: 4096}
  - {rows: 8192, columns: 8192}
  - {rows: 2000, columns: 12000}

params:
  height: [32, 64, 128]
  width: [32, 64, 128]
  warps: [4, 8, 16]
  pad: [0, 1]
  downwards: [false, true]

constraints:
  - 4 * height * (width + pad) <= 48Ki # the limit of static shared memory
  - height * width <= 32 * 32 * warps  # at most 32 elements per thread

default: {height: 32, width: 32, warps: 8, pad: 0, downwards: false}

let:
  down: ceil_div(rows, height)
  across: ceil_div(columns, width)

args:
  row_count: {type: i32, value: rows}
  column_count: {type: i32, value: columns}
  in: {type: f32, count: rows * columns, role: in, fill: random}
  out: {type: f32, count: rows * columns, role: out}

launch:
  kernel: transpose<{height}, {width}, {warps}, {pad}, {downwards}>
  grid: [down if downwards else across, across if downwards else down]
  block: [32, warps]
  args: [row_count, column_count, in, out]

verify:
  reference:
    kernel: transpose_reference
    grid: ceil_div(rows * columns, 256)
    block: 256
    args: [row_count, column_count, in, out]
  rtol: 0

bytes: 8 * rows * columns
