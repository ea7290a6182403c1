#!/bin/sh
# pkg-config gives the flags for an installation that has been moved, shared and static.
# shellcheck source=tests/package/setup.sh
. "$(dirname "$0")/setup.sh"

install_and_move
export PKG_CONFIG_PATH="$prefix/$libdir/pkgconfig"
program="$source/tests/package/consumer/consumer.c"

# shellcheck disable=SC2046 # the flags are several words
cc -std=c11 -Wall -Wextra -Wpedantic -Werror "$program" $(pkg-config --cflags --libs ktune) -o shared
LD_LIBRARY_PATH="$prefix/$libdir" ./shared

rm "$prefix/$libdir"/libktune.so*
# shellcheck disable=SC2046
cc "$program" $(pkg-config --static --cflags --libs ktune) -o static
./static | grep "^ktune $(pkg-config --modversion ktune): "
