# shellcheck shell=sh disable=SC2034
# What each of these tests starts with. Their arguments: BUILD_FOLDER LIBDIR CUDA_INCLUDE_FOLDER.
set -eu
source=$(cd "$(dirname "$0")/../.." && pwd)
build=$1
libdir=$2
cuda_include=$3

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export KTUNE_DB="$scratch/tuned.db" XDG_CACHE_HOME="$scratch/cache"

fail() {
    printf 'FAILED: %s\n' "$*" >&2
    exit 1
}

# Install, and then move the installation to $prefix.
install_and_move() {
    prefix="$scratch/moved"
    cmake --install "$build" --prefix "$scratch/first" >/dev/null
    mv "$scratch/first" "$prefix"
}

# tune_with PROGRAM: have a build of consumer/tuning.c tune on the fake driver.
tune_with() {
    LD_LIBRARY_PATH="$build/fake${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$1" "$source/tests/fake/scripted.yaml" |
        grep -x block=128 || fail "$1 did not tune"
}

# Build and run the outside project, with these options for CMake.
consume_by_cmake() {
    cp -r "$source/tests/package/consumer" .
    cmake -S consumer -B consumer/build --log-level=WARNING "$@"
    cmake --build consumer/build --parallel 2 --target with_shared with_static tuning_shared tuning_static >/dev/null
    consumer/build/with_shared
    consumer/build/with_static
    tune_with consumer/build/tuning_shared
    if ldd consumer/build/with_static | grep libktune; then
        fail "ktune::ktune_static is not static"
    fi
}
