# Sections for test_scripted_space(): the times of a tiled GEMM, whose tiles run in waves. Tiles
# must be whole. The data does not grow with the sizes.
problem:
  m: {range: [64, 8192], multiple_of: 64}
  n: {range: [64, 8192], multiple_of: 64}
  k: {range: [64, 8192], multiple_of: 64}
params:
  bm: [16, 32, 64, 128, 256]
  bn: [16, 32, 64, 128, 256]
  bk: [8, 16, 32]
  each: [4, 16, 64]
  split: [1, 2, 4]
let:
  is_flawed: false
  fault: '"needs_alignment" if is_flawed else "right"'
  threads: bm * bn // each
  rounds: ceil_div(ceil_div(m, bm) * ceil_div(n, bn) * split, 132)
  resident: min(rounds, max(1, 32768 // (bm * bn)))
  busy: min(1, (threads * resident + each * 4) / 700)
  rate: 190000 * busy / (1 + 20 / bm + 20 / bn + 3 / each + 1 / bk)
  micros: 2 + bk / 40 + rounds * bm * bn * (k / split + 12) / rate + (split > 1) * (0.8 + m * n * split / 400000)
constraints:
  - 32 <= threads <= 1024
  - split == 1 or split * m * n <= 4Mi
  - m % bm == 0 and n % bn == 0
default: {bm: 64, bn: 64, bk: 16, each: 16}
launch:
  kernel: scripted<{fault}>
  grid: ["max(1, ceil_div(n, bn))", "max(1, ceil_div(m, bm))", split]
  block: threads
  args: [count, time, x, y, ticket, spare]
