name: convolution
source: convolution.cu

# The radius is a template argument, so a winner is valid only for its own radius.
problem:
  - {height: 1080, width: 1920, radius: {values: 1, match: exact}}
  - {height: 720, width: 1280, radius: 2}
  - {height: 512, width: 512, radius: 4}

params:
  block_x: [32, 64, 128]
  block_y: [2, 4, 8]
  columns: [1, 2]
  rows: [1, 2, 4, 8]

constraints:
  - 128 <= block_x * block_y <= 256
  - 4 * (block_x * columns + 2 * radius) * (block_y * rows + 2 * radius) <= 48Ki

default: {block_x: 32, block_y: 8, columns: 1, rows: 1}

args:
  image_height: {type: i32, value: height}
  image_width: {type: i32, value: width}
  weights: {type: f32, count: (2 * radius + 1) ** 2, fill: random, symbol: filter}
  image: {type: f32, count: height * width, role: in, fill: random}
  result: {type: f32, count: height * width, role: out}

launch:
  kernel: convolve<{radius}, {block_x}, {block_y}, {columns}, {rows}>
  grid:
    - ceil_div(width, block_x * columns)
    - ceil_div(height, block_y * rows)
  block: [block_x, block_y]
  args: [image_height, image_width, image, result]

verify:
  command: python3 reference.py {height} {width} {radius}

bytes: 8 * height * width
flops: 2 * height * width * len(weights)
