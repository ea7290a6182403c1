# The benchmark fails if any contender's result differs from CUB's. It skips a GPU that it was not
# built for, with the status that skips this test.
ktune-bench-kernels --json results.json
grep -q '"geometric_means"' results.json
