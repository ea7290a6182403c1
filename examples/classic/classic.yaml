# Four ways to add up 256 ones. Three give 256; the tuner rejects the one that gives 28.
name: classic
source: classic.cu

params:
  variant: [barriers, volatile_tail, function_tail, plain_tail]

args:
  input: {type: f64, count: 256, role: in, fill: 1}
  sum: {type: f64, count: 1, role: out}

launch: {kernel: "{variant}", grid: 1, block: 256, args: [input, sum]}

verify:
  reference: {kernel: one_by_one, grid: 1, block: 1, args: [input, sum]}
  cases:
    - fill: {input: iota}

bytes: 256 * 8
