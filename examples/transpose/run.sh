#!/bin/sh
# Tune the transpose, measure the effect of its padding, and launch it from an application.
set -eu
space=$KTUNE_SOURCE_DIR/examples/transpose/transpose.yaml
tune --space "$space"
"$KTUNE_SOURCE_DIR/tests/examples/all_passed.sh" transpose
tune run --space "$space" --config pad=0 --config pad=1 --config best
ktune-example-transpose
ktune-bench-transpose
