"""The kernels of the tests. The fake driver has a callback for each."""

import subprocess
import sys
from pathlib import Path

import ktune

ROOT = Path(__file__).resolve().parents[2]

SCALE = """
template <int BLOCK, int ITEMS>
__global__ void scale(float *y, const float *x, float a, int n)
{
    for (int k = 0, i = blockIdx.x * BLOCK * ITEMS + threadIdx.x; k < ITEMS; k++, i += BLOCK)
        if (i < n)
            y[i] = a * x[i];
}
"""

FLIP = """
template <typename T, int SIZE, int COLUMNS>
__global__ void flip(T *y, const T *x, int rows)
{
    for (int i = threadIdx.x; i < COLUMNS; i += blockDim.x)
        y[blockIdx.x * COLUMNS + i] = x[blockIdx.x * COLUMNS + COLUMNS - 1 - i];
}
"""


def scale(source=SCALE, **changes):
    keywords = {
        "args": "float y[n], const float x[n], float a, int n",
        "params": {"block": [64], "items": [1, 2]},
        "grid": "ceil_div(n, block * items)",
        "block": "block",
    }
    return ktune.Kernel(source, "scale<{block}, {items}>", **keywords | changes)


def saxpy(**changes):
    """y += a * x, so it shows how often it was applied."""
    keywords = {
        "args": "long long n, float a, const float x[n], float y[n]",
        "params": {"block": [128, 256], "items": [1]},
        "grid": "ceil_div(n, block * items)",
        "block": "block",
    }
    source = ROOT / "examples/saxpy/saxpy.cu"
    return ktune.Kernel(source, "saxpy<{block}, {items}>", **keywords | changes)


def flip(**changes):
    """Its element type and its number of columns shape its code."""
    keywords = {
        "args": "out T y[rows][columns], const T x[rows][columns], int rows",
        "params": {"block": [32, 64]},
        "problem": {"columns": 3},
        "grid": "rows",
        "block": "block",
    }
    return ktune.Kernel(FLIP, "flip<{T}, {sizeof(T)}, {columns}>", **keywords | changes)


def scripted(folder, faults, **keywords):
    """y = 2 * x, with a config for each of scripted.cu's faults. `slow` takes two seconds."""
    space = (ROOT / "tests/fake/scripted.yaml").read_text()
    for old, new in {
        "source: scripted.cu": f"source: {ROOT / 'tests/fake/scripted.cu'}",
        "  block: [64, 128, 256]": f"  kind: [{', '.join(faults)}]",
        "  fault: '\"right\"'": '  block: 64\n  fault: \'"right" if kind == "slow" else kind\'',
        "10 + abs(block - 128) / 16": '\'2e6 if kind == "slow" else 20 if kind == "right" else 5\'',
    }.items():
        assert old in space
        space = space.replace(old, new)
    path = folder / "scripted.yaml"
    path.write_text(space.partition("verify:")[0] + "verify: {rtol: 0}")
    return ktune.Kernel.from_space(path, args="const float x[n], float y[n]", **keywords)


def start_python(xp, code, **options):
    """Another process, in which `kernels` and `xp` are as here."""
    name = {"Library": "exchange", "PyTorch": "torch"}[type(xp).__name__]
    preamble = (
        f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
        f"import kernels, ktune, libraries; xp = libraries.make({name!r})\n"
    )
    options = {"stdout": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([sys.executable, "-B", "-c", preamble + code], **options)
