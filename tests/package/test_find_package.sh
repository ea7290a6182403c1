#!/bin/sh
# A CMake project finds an installation that has been moved.
# shellcheck source=tests/package/setup.sh
. "$(dirname "$0")/setup.sh"

install_and_move
consume_by_cmake -DCMAKE_PREFIX_PATH="$prefix"

# A program that holds the library finds the helper from bin/.
cp consumer/build/tuning_static "$prefix/bin"
tune_with "$prefix/bin/tuning_static"
