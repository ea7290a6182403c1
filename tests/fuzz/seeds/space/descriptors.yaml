name: descriptors
source: kernel.cu
problem: {type: [bf16, f8e4m3], m: 64, n: 128}
params: {box: [16, 64], mode: [clamp, wrap]}
args:
  a: {type: "{type}", count: m * n, role: in, align: 32}
  z: {type: c128, value: 2}
  y: {type: float4, count: n, role: out}
  map: {tensor_map: a, shape: [m, 32], strides: [n, 1], offset: 16, box: [8, box], swizzle: 128, out_of_bounds: zero}
  image: {texture: y, shape: [2, n // 2], filter: linear, address: mode, coordinates: normalized, when: m > 1}
launch: {kernel: k, grid: m, block: 32, args: [z, map, image]}
