#!/bin/sh
# A CMake project finds an installation that has been moved.
# shellcheck source=tests/package/setup.sh
. "$(dirname "$0")/setup.sh"

install_and_move
consume_by_cmake -DCMAKE_PREFIX_PATH="$prefix"
