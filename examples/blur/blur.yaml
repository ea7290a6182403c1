name: blur
source: blur.cu

problem: {height: 4096, width: 4096}

params:
  fetch: [loads, texture]
  block_x: [32, 128]
  block_y: [2, 8]
  rows: [1, 4, 8]

# Plain loads serve any size. A texture's rows must be a multiple of 32 bytes long, so a lookup at
# another width never answers with one.
default: {fetch: loads, block_x: 32, block_y: 8, rows: 1}

let:
  across: ceil_div(width, block_x)
  down: ceil_div(height, block_y * rows)

args:
  row_count: {type: i32, value: height}
  column_count: {type: i32, value: width}
  image: {type: f32, count: height * width, role: in}
  image_texture: {texture: image, shape: [height, width], filter: linear, address: clamp}
  out: {type: f32, count: height * width, role: out}

launch:
  - when: fetch == "texture"
    kernel: blur_by_texture<{rows}>
    grid: [across, down]
    block: [block_x, block_y]
    args: [row_count, column_count, image_texture, out]
  - when: fetch == "loads"
    kernel: blur_by_loads<{rows}>
    grid: [across, down]
    block: [block_x, block_y]
    args: [row_count, column_count, image, out]

# The default config is the reference. A texture filters with less precision than f32 has.
verify:
  atol: 1e-3
  cases:
    - problem: {height: 37, width: 136}

bytes: 8 * height * width
