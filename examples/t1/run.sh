#!/bin/sh
# Tune an unmodified T1 file, and export the results as a Kernel Tuner cache and as T4.
set -eu

tune --space "$KTUNE_SOURCE_DIR/examples/t1/smooth.json" --strategy exhaustive
tune export smooth --format kernel-tuner -o cache.json
tune export smooth --format t4 -o results.json

passed=$(grep -c '"invalidity": "correct"' results.json)
echo "$passed of 44 configs passed"
[ "$passed" -eq 44 ]
tune import cache.json --db elsewhere.db
