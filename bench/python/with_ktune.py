"""The benchmark's kernels, for ktune. with_triton.py has the same ones."""

from collections.abc import Callable, Sequence

import torch

import ktune

ADD = """
template <int BLOCK, int ITEMS>
__global__ void add(float *z, const float *x, const float *y, int n)
{
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const int i = (blockIdx.x * ITEMS + k) * BLOCK + threadIdx.x;
        if (i < n)
            z[i] = x[i] + y[i];
    }
}
"""

FAULTY = """
__global__ void faulty(float *z, const float *x, const float *y, int n)
{
    if (FAULT == 1)
        __trap();
    for (const long long start = clock64(); FAULT == 2 && clock64() - start < 4000000000;)
        ; // two seconds at 2 GHz
    if (threadIdx.x < n)
        z[threadIdx.x] = x[threadIdx.x] + y[threadIdx.x];
}
"""

ARGS = "float z[n], const float x[n], const float y[n], int n"


def make_add(blocks: Sequence[int], items: Sequence[int]) -> ktune.Kernel:
    return ktune.Kernel(
        ADD,
        "add<{block}, {items}>",
        args=ARGS,
        params={"block": blocks, "items": items},
        grid="ceil_div(n, block * items)",
        block="block",
        reference=lambda z, x, y, n: torch.add(x, y, out=z),
        strategy="exhaustive",
    )


def call_repeatedly(add: Callable[..., None], args: Sequence[object], count: int) -> None:
    z, x, y, n = args
    for _ in range(count):
        add(z, x, y, n)


def call_faulty(args: Sequence[object]) -> str:
    faulty = ktune.Kernel(
        FAULTY,
        "faulty",
        args=ARGS,
        params={"FAULT": [0, 1, 2]},
        macros=["FAULT"],
        constraints=["n <= 256"],
        grid=1,
        block=256,
        timeout=0.5,
    )
    outcomes = sorted(trial["outcome"] for trial in faulty.tune(*args).trials)
    faulty(*args)
    return ", ".join(outcomes)
