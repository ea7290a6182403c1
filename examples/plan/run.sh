#!/bin/sh
# Tune saxpy, then run the example from the database alone: with no cache and no compiler.
set -eu
tune --space "$KTUNE_SOURCE_DIR/examples/saxpy/saxpy.yaml"
KTUNE_CACHE=off KTUNE_NVRTC=./none.so ktune-example-plan
