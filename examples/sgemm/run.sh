#!/bin/sh
# Tune a small part of the SGEMM's range, and audit its answers for a square, a skinny and a ragged
# shape. Every config must pass.
set -eu
space=$KTUNE_SOURCE_DIR/examples/sgemm/sgemm.yaml
tune --space "$space" --problem m=64..1024 --problem n=64..1024 --problem k=64..1024 --budget 15s
"$KTUNE_SOURCE_DIR/tests/examples/all_passed.sh" sgemm
for shape in m=1000,n=1000,k=1000 m=72,n=68,k=1020 m=333,n=515,k=127; do
    tune run --space "$space" --problem $shape --config best --audit
done
