#!/bin/sh
# Tune the blur, and audit a config of each kind. Every config must pass.
set -eu
space=$KTUNE_SOURCE_DIR/examples/blur/blur.yaml
tune --space "$space" "$@"
"$KTUNE_SOURCE_DIR/tests/examples/all_passed.sh" blur
tune run --space "$space" --config fetch=loads --config fetch=texture --audit "$@"
