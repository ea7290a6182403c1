#!/bin/sh
# Tune the convolution against NumPy. Every config must pass.
set -eu
python3 -c 'import numpy' || exit 77
export OPENBLAS_NUM_THREADS=1 # or NumPy starts a thread for each core, at each import
tune --space "$KTUNE_SOURCE_DIR/examples/convolution/convolution.yaml" "$@"
"$KTUNE_SOURCE_DIR/tests/examples/all_passed.sh" convolution
