#!/bin/sh
# The shared libraries export just what their headers declare, and libktune needs no CUDA, YAML, JSON or
# zip library.
# shellcheck source=tests/package/setup.sh
. "$(dirname "$0")/setup.sh"

symbols() {
    nm --defined-only "$@" | awk 'NF == 3 { print $3 }'
}

library="$build/lib/libktune.so"
symbols --dynamic "$library" | LC_ALL=C sort >exported
diff -u "$source/runtime/libktune.symbols" exported || fail "the symbol list is out of date"

symbols --dynamic "$build/$libdir/libktune_tuning.so" | LC_ALL=C sort >exported
LC_ALL=C sort "$source/runtime/libktune.symbols" "$source/tuner/api/libktune_tuning.symbols" |
    diff -u - exported || fail "the symbol list of the tuning library is out of date"

cat "$source"/include/ktune/*.h | tr '\n' ' ' | grep -oE 'KTUNE_API [a-z][^(;]*\(' |
    grep -oE 'ktune_\w+\($' | tr -d '(' | LC_ALL=C sort >declared
diff -u declared exported || fail "the headers and the library differ"

readelf --dynamic "$library" >dynamic
grep -q 'SONAME.*\[libktune\.so\.0\]' dynamic || fail "the SONAME is not libktune.so.0"
if grep -E 'NEEDED.*(cuda|nvrtc|yaml|jansson|csv|libz\.)' dynamic; then
    fail "the library needs more than SQLite"
fi

if nm --dynamic --undefined-only "$library" | grep -E ' (v?fork|posix_spawnp?|exec[lv]p?e?|system|popen)(@|$)'; then
    fail "libktune can start a process"
fi

# An archive cannot hide its inner names, so they must keep out of an application's way.
symbols --extern-only "$build/lib/libktune.a" "$build/$libdir/libktune_tuning.a" >archived
if grep -vE '^(ktune_|kt_)' archived; then
    fail "a static library defines names without its prefix"
fi
