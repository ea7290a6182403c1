# Tunes a kernel in an unmodified program. ktune detects that it needs nvcc.
name: rmsnorm
source: rmsnorm.cu

problem:
  - {rows: 8192, columns: 4096}

params:
  block: [32, 64, 128, 256, 512, 1024]
  width: [1, 2, 4]
  unroll: {from: 1, to: 8}
  algorithm: [RAKING, RAKING_COMMUTATIVE_ONLY, WARP_REDUCTIONS]

constraints:
  - columns % width == 0

default: {block: 256}

args:
  length: {type: u32, value: columns}
  x: {type: f32, count: rows * columns, role: in, fill: {uniform: [-1, 1]}, align: 16}
  weight: {type: f32, count: columns, role: in, align: 16}
  y: {type: f32, count: rows * columns, role: out, align: 16}

launch:
  kernel: rmsnorm<{block}, {width}, {unroll}, cub::BLOCK_REDUCE_{algorithm}>
  grid: rows
  block: block
  args: [length, x, weight, y]

verify:
  reference: {kernel: rmsnorm_reference, grid: rows, block: 1, args: [length, x, weight, y]}

bytes: 8 * rows * columns
