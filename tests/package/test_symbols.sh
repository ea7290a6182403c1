#!/bin/sh
# The shared library exports just what its headers declare, and needs no CUDA, YAML, JSON or zip library.
# shellcheck source=tests/package/setup.sh
. "$(dirname "$0")/setup.sh"

symbols() {
    nm --defined-only "$@" | awk 'NF == 3 { print $3 }'
}

library="$build/lib/libktune.so"
symbols --dynamic "$library" | LC_ALL=C sort >exported
diff -u "$source/runtime/libktune.symbols" exported || fail "the symbol list is out of date"

cat "$source"/include/ktune/*.h | tr '\n' ' ' | grep -oE 'KTUNE_API [a-z][^(;]*\(' |
    grep -oE 'ktune_\w+\($' | tr -d '(' | LC_ALL=C sort >declared
diff -u declared exported || fail "the headers and the library differ"

readelf --dynamic "$library" >dynamic
grep -q 'SONAME.*\[libktune\.so\.0\]' dynamic || fail "the SONAME is not libktune.so.0"
if grep -E 'NEEDED.*(cuda|nvrtc|yaml|jansson|csv|libz\.)' dynamic; then
    fail "the library needs more than SQLite"
fi

# An archive cannot hide its inner names, so they must keep out of an application's way.
symbols --extern-only "$build/lib/libktune.a" >archived
if grep -vE '^(ktune_|kt_)' archived; then
    fail "the static library defines names without its prefix"
fi
