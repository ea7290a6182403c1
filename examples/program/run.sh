#!/bin/sh
# Run the program on its own, then tune its kernel from the same file.
set -eu
ktune-example-program
tune --space "$KTUNE_SOURCE_DIR/examples/program/rmsnorm.yaml" --budget 48
"$KTUNE_SOURCE_DIR/tests/examples/all_passed.sh" rmsnorm
