#!/bin/sh
# Run the example with no database, tune saxpy, and run it again.
set -eu
ktune-example-lookup >before.txt
cat before.txt
grep -q '^n=1048576 .* match=none' before.txt

tune --space "$KTUNE_SOURCE_DIR/examples/saxpy/saxpy.yaml"
ktune-example-lookup >after.txt
cat after.txt
grep -q '^n=1048576 .* match=exact' after.txt
grep -q '^n=1000003 .* match=nearest' after.txt
