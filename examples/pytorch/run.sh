#!/bin/sh
# Run the example, if PyTorch is installed, and ktune is installed or built.
set -eu
export PYTHONPATH="$KTUNE_BIN_DIR/../python${PYTHONPATH:+:$PYTHONPATH}"
python3 -c 'import ktune, torch' || exit 77
python3 "$KTUNE_SOURCE_DIR/examples/pytorch/rms_norm.py"
