name: volume
source: volume.cu
options: [-I include, "--maxrregcount={registers}", "{math}"]
macros: [USE_CUB, N]

problem:
  type: f16
  side: {values: 37, match: exact}

params:
  USE_CUB: [0, 1]
  N: 16
  depth: [1, 4]
  registers: [24, 64]
  fast_math: [false, true]

let:
  math: '"--use_fast_math" if fast_math else ""'

args:
  length: {type: i32, value: side}
  cube: {type: "{type}", count: side ** 3, role: in, fill: {uniform: [0, 100]}}
  total: {type: u64, count: 1, role: out}
  root: {type: f32, count: 1, role: out}

launch:
  - zero: total
  - kernel: volume::add_squares<{type}, {depth}>
    grid:
      - ceil_div(side, N)
      - ceil_div(side, 4)
      - ceil_div(side, depth)
    block: [N, 4, depth]
    args: [length, cube, total]
  - {kernel: "volume::finish", grid: 1, block: 1, args: [length, total, root]}

verify:
  reference:
    kernel: volume::reference<{type}>
    grid: 1
    block: 1
    args: [length, cube, total, root]
