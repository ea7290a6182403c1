#!/bin/sh
# Tune the quantization for both fp8 types. Every config must pass.
set -eu
tune --space "$KTUNE_SOURCE_DIR/examples/quantize/quantize.yaml" "$@"
"$KTUNE_SOURCE_DIR/tests/examples/all_passed.sh" quantize
