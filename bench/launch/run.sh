#!/bin/sh
# Tune some small sums, briefly, and run the benchmark on them.
set -eu
tune --space reduce --problem type=f32 --problem n=2^10,2^13,2^20 --budget 30
ktune-bench-launch
