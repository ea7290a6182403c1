#!/bin/sh
# The check of includes passes this tree, and fails one with an include that points the wrong way.
# shellcheck source=tests/package/setup.sh
. "$(dirname "$0")/setup.sh"

"$source/scripts/check-layers"

mkdir base db gpu include runtime tuner
for fault in base:db/db.h db:gpu/driver.h gpu:db/db.h runtime:tuner/cli/flags.h runtime:jansson.h \
    tuner:sqlite3.h base:../db/db.h include:base/util/error.h; do
    echo "#include \"${fault#*:}\"" >"${fault%:*}/a.h"
    if "$source/scripts/check-layers" . >/dev/null 2>&1; then
        fail "${fault%:*} was let to include ${fault#*:}"
    fi
    rm "${fault%:*}/a.h"
    "$source/scripts/check-layers" .
done
