#!/bin/sh
# The snippets of the README and the docs work with an installation that has been moved.
# The tutorial's are parts of an example, and test_tutorial.sh has them.
# shellcheck source=tests/package/setup.sh
. "$(dirname "$0")/setup.sh"

# Each becomes PAGE-LINE.LANGUAGE, so that an error names its place.
for page in "$source/README.md" "$source"/docs/*.md; do
    awk -v page="$(basename "$page" .md)" '
        /^```/ { file = file == "" ? page "-" NR "." substr($0, 4) : ""; next }
        file != "" { print >file }' "$page"
done
rm tutorial-*

install_and_move
export PATH="$prefix/bin:$cuda_include/../bin:$PATH" PKG_CONFIG_PATH="$prefix/$libdir/pkgconfig"
export LD_LIBRARY_PATH="$prefix/$libdir:$build/fake${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
cp "$source/examples/saxpy/saxpy.cu" .

for snippet in README-*.yaml; do
    tune --space "$snippet" --problem n=2^16 --budget 2
done
tune export saxpy --format c -o saxpy_tuned.h

# shellcheck disable=SC2046 # the flags are several words
for snippet in *.c; do
    package=ktune
    if grep -q ktune/tune.h "$snippet"; then
        package=ktune_tuning
    fi
    for compiler in "cc -std=c11 -x c" "c++ -std=c++17 -x c++"; do
        echo "$snippet: $compiler"
        $compiler -Wall -Wextra -Wpedantic -Werror -fPIC $(pkg-config --cflags ktune) -c "$snippet" -o code.o
        if grep -q '^int main' "$snippet"; then
            c++ code.o $(pkg-config --libs $package) -o program
            ./program
        else
            c++ -shared -Wl,--no-undefined code.o $(pkg-config --libs $package) -o library.so
        fi
    done
done

for snippet in *.sql; do
    python3 -c 'import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute(sys.stdin.read()))' \
        "$KTUNE_DB" <"$snippet" | grep saxpy || fail "$snippet finds no winner"
done

if command -v nvcc >/dev/null; then
    for snippet in *.cuda; do
        nvcc -Werror all-warnings -I"$prefix/include" -x cu -c "$snippet" -o code.o
    done
fi
