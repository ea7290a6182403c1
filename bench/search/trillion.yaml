# 10^12 combinations, with a constraint that is not decided until the last param.
name: trillion
source: large.cu
params:
  a: {from: 1, to: 10}
  b: {from: 1, to: 10}
  c: {from: 1, to: 10}
  d: {from: 1, to: 10}
  e: {from: 1, to: 10}
  f: {from: 1, to: 10}
  g: {from: 1, to: 10}
  h: {from: 1, to: 10}
  i: {from: 1, to: 10}
  j: {from: 1, to: 10}
  k: {from: 1, to: 10}
  l: {from: 1, to: 10}
constraints:
  - (a + b + c + d + e + f + g + h + i + j + k + l) % 4 == 0
macros: all
args: {out: {type: f32, count: 1, role: out}}
launch: {kernel: nothing, grid: 1, block: 32, args: [out]}
