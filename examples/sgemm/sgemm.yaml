# A matrix product, tuned for every shape in a range: tune --space sgemm.yaml --budget 180s
name: sgemm
source: sgemm.cu

problem:
  m: {range: [64, 8192]}
  n: {range: [64, 8192]}
  k: {range: [64, 8192]}

params:
  bm: [16, 32, 64, 128, 256]  # a block's tile of C
  bn: [16, 32, 64, 128, 256]
  bk: [8, 16, 32]             # its step along k
  tm: [4, 8]                  # a thread's tile of C
  tn: [4, 8]
  width: [1, 4]               # floats in a global load or store
  registers: {values: [256, 128], when: tm * tn == 64}  # a thread's limit; smaller tiles need few
  split: [1, 2, 3, 4, 6, 8, 12, 16, 24, 32]  # slices of k

let:
  threads: (bm // tm) * (bn // tn)
  resident: max(1, 64Ki // (registers * threads))

constraints:
  - 32 <= threads <= 512
  - bm * bk % (threads * width) == 0 and bk * bn % (threads * width) == 0  # equal shares
  - (bm + bn) * bk <= 32 * threads       # a thread's shares fit in its registers
  - 2 * 4 * bk * (bm + 4 + bn) <= 48Ki   # the limit of static shared memory
  - n % width == 0 and k % width == 0    # every row starts at an aligned address
  - split == 1 or split * m * n <= 16Mi  # a larger C fills the GPU without a split

default: {bm: 64, bn: 64, bk: 16, tm: 4, tn: 4, width: 1, split: 1}

args:
  rows: {type: i32, value: m}
  columns: {type: i32, value: n}
  depth: {type: i32, value: k}
  slices: {type: i32, value: split}
  a: {type: f32, count: m * k, role: in, fill: random, align: 16}
  b: {type: f32, count: k * n, role: in, fill: random, align: 16}
  c: {type: f32, count: m * n, role: out, align: 16}
  # The bound keeps a plan's workspace at 64 MiB, however large the sizes that it is opened for.
  partial: {type: f32, count: "min(split * m * n, 16Mi)", role: scratch, align: 16, when: split > 1}

launch:
  - when: split == 1
    kernel: sgemm<{bm}, {bn}, {bk}, {tm}, {tn}, {width}, {resident}>
    grid: ["ceil_div(n, bn)", "ceil_div(m, bm)"]
    block: threads
    args: [rows, columns, depth, a, b, c]
  - when: split > 1
    kernel: sgemm<{bm}, {bn}, {bk}, {tm}, {tn}, {width}, {resident}>
    grid: ["ceil_div(n, bn)", "ceil_div(m, bm)", split]
    block: threads
    args: [rows, columns, depth, a, b, partial]
  # An empty grid skips this step. Unlike `when`, it lets all splits share one compiled program.
  - kernel: add_slices
    grid: ceil_div(m * n, 256) if split > 1 else 0
    block: 256
    args: [rows, columns, slices, partial, c]

verify:
  reference:
    kernel: reference::sgemm
    grid: ["ceil_div(n, 32)", "ceil_div(m, 32)"]
    block: [32, 32]
    args: [rows, columns, depth, a, b, c]
  # The inputs are positive, so nothing cancels. At k = 8192, another order of addition changes a
  # sum by less than 1e-5 of it, and a missing term by about 1e-4.
  rtol: 3e-5

flops: 2 * m * n * k
