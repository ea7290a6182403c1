#!/bin/sh
# Run the example twice. The second run finds the winner of the first, and tries nothing.
set -eu
ktune-example-tune
ktune-example-tune | grep '^0 configs tried'
tune list count_values | grep 'own-data, own-reference'
