"""Tune thousand.yaml's configs with Kernel Tuner, and print how many passed. Takes a back end."""

import json
import sys
from pathlib import Path

import numpy as np
from kernel_tuner import tune_kernel

HERE = Path(__file__).resolve().parent
N = 2**24
GRID = 1024
PARAMS = {
    "block_size_x": [64, 128, 256, 512, 1024],
    "unroll_by": list(range(1, 11)),
    "pad_by": list(range(10)),
    "warp_tail": [0, 1],
}


def main(backend: str) -> None:
    values = np.random.default_rng(0).random(N, dtype=np.float32)
    total = values.sum(dtype=np.float64)
    arguments = [
        values,
        np.int32(N),
        np.zeros(1, np.float32),
        np.zeros(GRID, np.float32),
        np.zeros(1, np.uint32),
    ]
    results, _ = tune_kernel(
        "sum<block_size_x, unroll_by, pad_by, warp_tail>",
        (HERE / "sum.cu").read_text(),
        GRID,
        arguments,
        PARAMS,
        grid_div_x=[],
        answer=[None, None, np.array([total], np.float32), None, None],
        atol=2e-6 * total,
        lang=backend,
        compiler_options=["--std=c++17"],
        quiet=True,
    )
    passed = [result for result in results if isinstance(result.get("time"), float)]
    print(json.dumps({"configs": len(passed)}))


if __name__ == "__main__":
    main(sys.argv[1])
