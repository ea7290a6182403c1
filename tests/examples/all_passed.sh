#!/bin/sh
# all_passed.sh SPACE: fail unless the default database has trials of the space, and none failed.
set -eu
python3 - "$XDG_DATA_HOME/ktune/tuned.db" "$1" <<'END'
import sqlite3, sys
rows = sqlite3.connect(sys.argv[1]).execute(
    "SELECT problem, config, outcome, detail FROM trials JOIN runs ON run = runs.id"
    " JOIN spaces ON space = spaces.id WHERE name = ?", sys.argv[2:]).fetchall()
failed = [row for row in rows if row[2] != "ok"]
print(f"{len(rows)} trials, {len(failed)} failed", *failed[:5], sep="\n")
sys.exit(bool(failed or not rows))
END
