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

tuning="$source/tests/package/consumer/tuning.c"
# shellcheck disable=SC2046
cc -std=c11 -Wall -Wextra -Wpedantic -Werror "$tuning" $(pkg-config --cflags --libs ktune_tuning) \
    -Wl,-rpath,"$prefix/$libdir" -o tuning
tune_with ./tuning

rm "$prefix/$libdir"/libktune*.so*
# shellcheck disable=SC2046
cc "$tuning" $(pkg-config --static --cflags --libs ktune_tuning) -o "$prefix/bin/tuning"
tune_with "$prefix/bin/tuning"
# shellcheck disable=SC2046
cc "$program" $(pkg-config --static --cflags --libs ktune) -o static
./static | grep "^ktune $(pkg-config --modversion ktune): "
