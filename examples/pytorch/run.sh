#!/bin/sh
# Run the example, if PyTorch is installed.
set -eu
python3 -c 'import torch' || exit 77
python3 "$KTUNE_SOURCE_DIR/examples/pytorch/ktune_sum.py" "$KTUNE_LIB_DIR/libktune.so.0"
