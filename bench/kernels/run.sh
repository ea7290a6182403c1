# The benchmark fails if any contender's result differs from CUB's.
ktune-bench-kernels --json results.json
grep -q '"geometric_means"' results.json
