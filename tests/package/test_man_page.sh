#!/bin/sh
# The man page has a section for each command, with just the flags that its --help shows.
# shellcheck source=tests/package/setup.sh
. "$(dirname "$0")/setup.sh"

sed 's/\\-/-/g' "$source/docs/tune.1" >page

# The flags that head an entry under this heading, or under the one for every command.
documented_flags() {
    awk -v heading=".SS $1" '
        /^\.S[HS] / { is_inside = $0 == heading || $0 == ".SH FLAGS OF EVERY COMMAND" }
        is_inside && previous == ".TP" { print }
        { previous = $0 }' page | grep -oE -- '--[a-z-]+' | grep -vxE -- '--help|--version' | sort -u
}

commands=$("$build/bin/tune" --help | sed -n 's/^  tune \([a-z]*\) .*/\1/p')
[ -n "$commands" ] || fail "--help lists no command"
for command in "" $commands; do
    name="tune${command:+ $command}"
    grep -qx ".SS $name" page || fail "the man page lacks '$name'"
    "$build/bin/tune" ${command:+"$command"} --help | grep -oE -- '^  --[a-z-]+' | tr -d ' ' | sort -u >taken
    documented_flags "$name" | diff -u - taken || fail "the man page and '$name --help' differ"
done
