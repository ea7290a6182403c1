#!/bin/sh
# test_architectures.sh SOURCE_FOLDER CMAKE_OPTION...
# CUB is compiled to machine code for the GPUs that nvidia-smi lists, or for those that are named.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# shellcheck disable=SC2016 # the mock expands it
printf '#!/bin/sh\nprintf "%%s\\n" $GPUS\n' >nvidia-smi
chmod +x nvidia-smi

# expect GPUS TARGETS CMAKE_OPTION...
expect() {
    gpus=$1
    expected=$2
    shift 2
    GPUS=$gpus PATH="$scratch:$PATH" cmake -B build -S "$@" >/dev/null
    found=$(grep '"command".*peers\.cu' build/compile_commands.json | grep -o 'code=\[[^]]*]' | xargs)
    [ "$found" = "$expected" ] || { echo "with the GPUs '$gpus': '$found', not '$expected'" && exit 1; }
}

expect "8.6 8.9 8.6 3.5" "code=[sm_86] code=[sm_89]" "$@"
expect "" "code=[sm_90]" "$@"
expect "8.6" "code=[sm_75] code=[sm_80]" "$@" "-DKTUNE_BENCH_ARCHITECTURES=75;80"
