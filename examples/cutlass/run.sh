#!/bin/sh
# Tune the GEMM, if CUTLASS's headers are where gemm.yaml says. Every config must pass.
set -eu
example=$KTUNE_SOURCE_DIR/examples/cutlass
[ -d "$example/package" ] && tune doctor | grep -q 'sm_90' || exit 77
tune --space "$example/gemm.yaml" "$@"
"$KTUNE_SOURCE_DIR/tests/examples/all_passed.sh" cutlass_gemm
