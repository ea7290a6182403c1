#!/bin/sh
# Tune the GEMM, and launch it from C++, and from Python if PyTorch is installed. Every config must
# pass.
set -eu
example=$KTUNE_SOURCE_DIR/examples/tma_gemm
tune doctor | grep '^GPU 0 .*sm_90' || exit 77
tune --space "$example/tma_gemm.yaml" "$@"
"$KTUNE_SOURCE_DIR/tests/examples/all_passed.sh" tma_gemm
ktune-example-tma-gemm
export PYTHONPATH="$KTUNE_BIN_DIR/../python${PYTHONPATH:+:$PYTHONPATH}"
if python3 -c 'import ktune, torch'; then
    python3 "$example/linear.py"
fi
