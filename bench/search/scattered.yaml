# A constraint with no bounds or divisors to go by, at which the solver gives up.
name: scattered
source: large.cu
params: {a: &r {from: 1, to: 256}, b: *r, c: *r, d: *r, e: *r, f: *r}
constraints:
  - (a * 7919 + b * c * 104729 + d * e * f * 1299709) % 100003 == 17
macros: all
args: {out: {type: f32, count: 1, role: out}}
launch: {kernel: nothing, grid: 1, block: 32, args: [out]}
