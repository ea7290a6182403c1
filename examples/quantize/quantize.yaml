name: quantize
source: quantize.cu

problem:
  type: [f8e4m3, f8e5m2]
  groups: 2^18

params:
  block: [128, 256, 512]
  lanes: [4, 8, 16, 32]

args:
  group_count: {type: i32, value: groups}
  x: {type: float4, count: groups * 32, role: in, fill: {uniform: [-8, 8]}}
  q: {type: "{type}", count: groups * 128, role: out, align: 4}
  scales: {type: f32, count: groups, role: out}

launch:
  kernel: quantize<{type}, {lanes}>
  grid: ceil_div(groups * lanes, block)
  block: block
  args: [group_count, x, q, scales]

verify:
  reference:
    kernel: plain_quantize<{type}>
    grid: ceil_div(groups, 128)
    block: 128
    args: [group_count, x, q, scales]
  cases:
    - fill: {x: 0}

bytes: groups * (128 * 5 + 4)
