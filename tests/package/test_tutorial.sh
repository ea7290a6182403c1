#!/bin/sh
# The tutorial's snippets are parts of the example, and its commands work on the fake driver.
# shellcheck source=tests/package/setup.sh
. "$(dirname "$0")/setup.sh"

python3 - "$source" >commands.sh <<'END'
import re, sys
from pathlib import Path
root = Path(sys.argv[1])
example = "".join(path.read_text() for path in (root / "examples/transpose").iterdir())
tutorial = (root / "docs/tutorial.md").read_text()
for language, block in re.findall(r"^```(\w+)\n(.*?)^```", tutorial, re.M | re.S):
    if language == "sh":
        print(block)
    elif block not in example:
        sys.exit(f"this snippet is not in examples/transpose:\n{block}")
END

# The CUDA runtime needs a real driver, so it is on_gpu.example_transpose that runs the program.
sed -i 's|^\./app$|test -x app|' commands.sh
install_and_move
mkdir examples
cp -r "$source/examples/transpose" examples
export PATH="$prefix/bin:$cuda_include/../bin:$PATH" PKG_CONFIG_PATH="$prefix/$libdir/pkgconfig"
command -v nvcc >/dev/null || sed -i '/^nvcc /d; /^test -x app$/d' commands.sh
LD_LIBRARY_PATH="$build/fake${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" sh -eux commands.sh >output
cat output

grep -q '8 programs compiled, 0 failed' output || fail "the check compiled no sample"
grep -q nearest output || fail "the untuned shape got no nearest winner"
grep -q 'X(transpose<.*, 1, ' tutorial/transpose_tuned.h || fail "the header has no padded winner"
grep -q stale output || fail "the edit went unseen"
KTUNE_DB=tutorial/tuned.db tune best transpose rows=512 columns=512 --json | grep -q '"stale": false' ||
    fail "the winner was not renewed"
