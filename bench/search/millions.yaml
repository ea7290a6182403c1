# 9.4 million combinations, whose constraints tie every param to the others.
name: millions
source: large.cu
params:
  tile_m: {from: 16, to: 256, step: 16}
  tile_n: {from: 16, to: 256, step: 16}
  tile_k: [8, 16, 32, 64]
  threads_m: [2, 4, 8, 16, 32, 64]
  threads_n: [2, 4, 8, 16, 32, 64]
  vector_m: [1, 2, 4, 8]
  vector_n: [1, 2, 4, 8]
  stages: [1, 2, 3, 4]
  unroll: [1, 2, 4, 8]
constraints:
  - 32 <= threads_m * threads_n <= 1024
  - tile_m % (threads_m * vector_m) == 0
  - tile_n % (threads_n * vector_n) == 0
  - (tile_m + tile_n) * tile_k * stages * 4 <= gpu.max_shared
  - unroll * stages <= tile_k
macros: all
args: {out: {type: f32, count: 1, role: out}}
launch: {kernel: nothing, grid: 1, block: 32, args: [out]}
