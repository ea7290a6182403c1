#!/bin/sh
# Make the matrices in a copy of the example, and tune the format for each. Every config must pass.
set -eu
python3 -c 'import numpy' || exit 77
for file in spmv.yaml spmv.cu make_matrices.py; do
    cp "$KTUNE_SOURCE_DIR/examples/spmv/$file" .
done
python3 make_matrices.py
tune --space spmv.yaml "$@"
"$KTUNE_SOURCE_DIR/tests/examples/all_passed.sh" spmv
