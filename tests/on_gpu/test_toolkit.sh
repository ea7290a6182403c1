#!/bin/sh
# Macros, nested and toolkit headers, options as params, a 3-D launch and several steps, all at once.
set -eu
tune --space "$KTUNE_SOURCE_DIR/tests/on_gpu/toolkit/volume.yaml"
"$KTUNE_SOURCE_DIR/tests/examples/all_passed.sh" volume
