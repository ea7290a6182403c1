# 10^18 combinations, of which a bound on their product leaves one in 10^12.
name: product
source: large.cu
params: {a: &r {from: 1, to: 1024}, b: *r, c: *r, d: *r, e: *r, f: *r}
constraints:
  - a * b * c * d * e * f <= 1024
macros: all
args: {out: {type: f32, count: 1, role: out}}
launch: {kernel: nothing, grid: 1, block: 32, args: [out]}
