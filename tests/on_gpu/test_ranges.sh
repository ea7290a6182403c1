#!/bin/sh
# A range of the saxpy example is tuned into a table. It covers the range and nothing else, and its
# configs pass the audit at sizes that were not tuned.
set -eu
space=$KTUNE_SOURCE_DIR/examples/saxpy/saxpy.yaml
least=100
most=262144

# expect PATTERN FILE
expect() {
    grep -q -- "$1" "$2" && return
    cat "$2"
    echo "expected '$1' in $2" >&2
    return 1
}

was_tuned() {
    python3 - "$XDG_DATA_HOME/ktune/tuned.db" "n=$1" <<'END'
import sqlite3, sys
problems = {row[0] for row in sqlite3.connect(sys.argv[1]).execute("SELECT problem FROM trials")}
print("yes" if sys.argv[2] in problems else "no")
END
}

echo "== the table"
tune --space "$space" --problem n=$least..$most --budget 5s
tune list --json >list.json
expect '"regions": \[$' list.json
expect '"fills_gaps": false' list.json
expect '"provisional": false' list.json
gpu=$(sed -n 's/^ *"gpu": "\(.*\)",$/\1/p' list.json | head -n 1)

echo "== lookups"
# look_up N COVERED
look_up() {
    tune best saxpy "n=$1" --gpu "$gpu" --json >best.json
    expect "\"covered\": $2" best.json
}
n=$least
while [ $n -lt $most ]; do
    look_up $n true
    n=$((n * 3 / 2 + 1))
done
look_up $most true
look_up $((least - 1)) false
look_up $((most + 1)) false

echo "== audits"
for n in 173 9001 200003; do
    while [ "$(was_tuned $n)" = yes ]; do
        n=$((n + 2))
    done
    tune run --space "$space" --problem n=$n --config best --audit --json >run.json || cat run.json
    expect '"outcome": "ok"' run.json
done
