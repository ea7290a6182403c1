#!/bin/sh
# The Python package's tests with PyTorch, CuPy and JAX, if the first two are installed.
set -eu
export PYTHONPATH="$KTUNE_BIN_DIR/../python${PYTHONPATH:+:$PYTHONPATH}"
python3 -c 'import ktune, pytest, torch, cupy' || exit 77
python3 -B -m pytest -p no:cacheprovider -q --gpu "$KTUNE_SOURCE_DIR/tests/python"
