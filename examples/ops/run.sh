#!/bin/sh
# Run the example untuned, tune the problems that it logged, and run it again.
set -eu
KTUNE_LOG=before.log ktune-example-ops
cat before.log
tune --space reduce --problems before.log --budget 30
tune --space histogram --problems before.log --budget 30

# Now each problem has a winner, whose stored code needs no compiler.
KTUNE_LOG=after.log KTUNE_CACHE=off KTUNE_NVRTC=./none.so ktune-example-ops
test ! -e after.log
