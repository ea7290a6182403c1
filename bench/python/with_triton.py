"""The benchmark's kernels, for Triton."""

from collections.abc import Sequence
from typing import Any

import triton
import triton.language as tl


@triton.jit
def _add(
    z: tl.tensor, x: tl.tensor, y: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr, ITEMS: tl.constexpr
) -> None:
    for k in tl.static_range(ITEMS):
        i = (tl.program_id(0) * ITEMS + k) * BLOCK + tl.arange(0, BLOCK)
        tl.store(z + i, tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n), mask=i < n)


@triton.jit
def _faulty(z: tl.tensor, x: tl.tensor, y: tl.tensor, n: tl.tensor, FAULT: tl.constexpr) -> None:
    i = tl.arange(0, 256)
    if FAULT == 1:
        i = tl.inline_asm_elementwise("trap; mov.b32 $0, $1;", "=r,r", [i], tl.int32, False, 1)
    tl.store(z + i, tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n), mask=i < n)


def make_add(blocks: Sequence[int], items: Sequence[int]) -> Any:
    configs = [
        triton.Config({"BLOCK": b, "ITEMS": i}, num_warps=b // 32) for b in blocks for i in items
    ]
    return triton.autotune(configs, key=["n"], cache_results=True)(_add)


def call_repeatedly(add: Any, args: Sequence[Any], count: int) -> None:
    z, x, y, n = args
    launch = add[lambda meta: (-(-n // (meta["BLOCK"] * meta["ITEMS"])),)]
    for _ in range(count):
        launch(z, x, y, n)


def call_faulty(args: Sequence[Any]) -> str:
    """It has no time limit, so only the trap is tried."""
    configs = [triton.Config({"FAULT": fault}) for fault in (0, 1)]
    triton.autotune(configs, key=["n"])(_faulty)[(1,)](*args)
    return "no error"
