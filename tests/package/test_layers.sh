#!/bin/sh
# The layer check passes this tree, and fails a tree with any one fault.
# shellcheck source=tests/package/setup.sh
. "$(dirname "$0")/setup.sh"

"$source/scripts/check-layers"

mkdir -p base db gpu include runtime tuner

# check FILE LINE: run the check on a tree whose only file has that line.
check() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' "$2" >"$1"
    result=0
    "$source/scripts/check-layers" . >/dev/null 2>&1 || result=$?
    rm -rf base/* db/* gpu/* include/* runtime/* tuner/*
    return $result
}

for fault in base/util:db/db.h db:gpu/driver.h gpu:db/db.h runtime:tuner/cli/usage.h runtime:jansson.h \
    tuner/io:sqlite3.h base/util:../db/db.h include:base/util/error.h base/util:base/expr/value.h \
    base/expr:base/space/read/reader.h tuner/engine:tuner/cli/usage.h tuner/export/c:tuner/report/page.h; do
    ! check "${fault%:*}/a.h" "#include \"${fault#*:}\"" || fail "${fault%:*} may include ${fault#*:}"
done
check base/space/read/a.h '#include "base/expr/value.h"' || fail "an earlier folder is refused"
check tuner/cli/a.h '#include "tuner/cli/usage.h"' || fail "a folder's own header is refused"

for file in base/new/a.h tuner/new/a.h tuner/loose.c; do
    ! check $file '' || fail "$file is in no listed folder, but passes"
done

for line in 'printf("a");' 'fputs(text, stderr);' '*out = puts(text); /* a */' 'exit(1);' \
    'setenv("A", "b", 1);' 'write(STDOUT_FILENO, text, 1);'; do
    ! check tuner/engine/a.c "    $line" || fail "the engine may have: $line"
    ! check runtime/a.c "    $line" || fail "the library may have: $line"
    check tuner/cli/a.c "    $line" || fail "tuner/cli may not have: $line"
    check tuner/ship/main.c "    $line" || fail "a main.c may not have: $line"
done
for line in '_exit(1);' 'snprintf(a, 9, "printf(stderr)");' '/* stdout */' ' * exit(1)' \
    'kt_text_printf(a, b);' 'dup2(fd, STDOUT_FILENO);'; do
    check tuner/process/a.c "$line" || fail "a harmless line is refused: $line"
done
