#!/bin/sh
# Tune saxpy, export the winners as a header, build the example with it, and run that.
set -eu
PATH="$PATH:${CUDA_HOME:-/usr/local/cuda}/bin"
command -v nvcc >/dev/null || exit 77

tune --space "$KTUNE_SOURCE_DIR/examples/saxpy/saxpy.yaml"
tune export saxpy --format c -o saxpy_tuned.h
nvcc -O2 -std=c++17 -arch=native -I. -I"$KTUNE_BIN_DIR/../include" -I"$KTUNE_SOURCE_DIR/include" \
    "$KTUNE_SOURCE_DIR/examples/export/main.cu" -o example \
    -L"$KTUNE_LIB_DIR" -lktune -Xlinker -rpath="$KTUNE_LIB_DIR"
./example
