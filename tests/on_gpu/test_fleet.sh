#!/bin/sh
# The saxpy example on every GPU at once; and in two shards, with their merge and playoff.
set -eu
space=$KTUNE_SOURCE_DIR/examples/saxpy/saxpy.yaml
configs=19

saxpy() {
    tune --space "$space" --strategy exhaustive --problem n=2^16,2^20 "$@"
}

# expect COUNT PATTERN FILE
expect() {
    [ "$(grep -c -- "$2" "$3")" -eq "$1" ] && return
    cat "$3"
    echo "expected $1 lines with '$2' in $3" >&2
    return 1
}

echo "== --device all"
saxpy --device all --db all.db
saxpy --db all.db --json >again.json
expect 2 "\"reused\": $configs," again.json
expect 1 '"measured": 0,' again.json

echo "== two shards, one after the other"
saxpy --shard 0/2 --db 0.db
saxpy --shard 1/2 --db 1.db
tune merge 0.db 1.db --json >merge.json
expect 1 "\"trials\": $((2 * configs))," merge.json
expect 1 '"provisional": 2,' merge.json
expect 2 '"\(missing\|unfinished\)": \[\]' merge.json

echo "== the playoff"
saxpy --json >playoff.json
expect 2 '"trials": 0,' playoff.json
expect 2 '"provisional": false' playoff.json
tune list
