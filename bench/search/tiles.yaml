# A GEMM's tiles: products, divisibility and a sum over 6.9 * 10^10 combinations.
name: tiles
source: large.cu
params:
  bm: {from: 8, to: 256, step: 8}
  bn: {from: 8, to: 256, step: 8}
  bk: {from: 4, to: 64, step: 4}
  tx: {from: 1, to: 64}
  ty: {from: 1, to: 64}
  tm: {from: 1, to: 16}
  tn: {from: 1, to: 16}
  stages: {from: 1, to: 4}
constraints:
  - bm * bn == tx * ty * tm * tn
  - tx * ty % 32 == 0 and tx * ty <= 1024
  - (bm * bk) % (tx * ty) == 0 and (bn * bk) % (tx * ty) == 0
  - (bm + bn) * bk * stages * 4 <= 49152
macros: all
args: {out: {type: f32, count: 1, role: out}}
launch: {kernel: nothing, grid: 1, block: 32, args: [out]}
