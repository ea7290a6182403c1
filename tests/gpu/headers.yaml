name: headers
source: headers.cu
args: {y: {type: f16, count: 1, role: inout}}
launch: {kernel: clamp, grid: 1, block: 1, args: [y]}
