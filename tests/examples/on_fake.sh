#!/bin/sh
# on_fake.sh BUILD_FOLDER NAME. Those that need NumPy or nvcc are skipped without it.
set -eu
KTUNE_SOURCE_DIR=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset KTUNE_DB KTUNE_CACHE
export KTUNE_SOURCE_DIR PATH="$1/bin:$PATH" XDG_DATA_HOME="$scratch" XDG_CACHE_HOME="$scratch"
export LD_LIBRARY_PATH="$1/fake${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" FAKE_CUDA_MEMORY=400000000
example=$KTUNE_SOURCE_DIR/examples/$2

case $2 in
blur)
    sh "$example/run.sh" --problem height=5 --problem width=24 | grep 'width=24  fetch=texture'
    ;;
convolution)
    sh "$example/run.sh" --problem radius=2 --problem height=20 --problem width=70 --budget 2
    ;;
program)
    tune doctor | grep '^nvcc *none$' && exit 77
    tune check --space "$example/rmsnorm.yaml" --compile --budget 6 | grep '^compiler: nvcc'
    ;;
quantize)
    sh "$example/run.sh" --problem groups=9 --budget 4
    ;;
spmv)
    sh "$example/run.sh" --problem matrix=graph --budget 1
    tune run --space spmv.yaml --problem matrix=graph --config format=ell --config format=csr_warp
    ;;
tma_gemm)
    tune --space "$example/tma_gemm.yaml" --problem m=9,n=10,k=24 --budget 4
    "$KTUNE_SOURCE_DIR/tests/examples/all_passed.sh" tma_gemm
    ;;
transpose)
    tune --space "$example/transpose.yaml" --problem rows=100 --problem columns=70 --budget 8
    "$KTUNE_SOURCE_DIR/tests/examples/all_passed.sh" transpose
    ktune-bench-transpose 100 70 | grep -E '^ +100 +70 .*%  exact$'
    ;;
toolkit)
    tune check --space "$KTUNE_SOURCE_DIR/tests/on_gpu/toolkit/volume.yaml" --compile |
        grep '^16 programs compiled, 0 failed$'
    ;;
esac
