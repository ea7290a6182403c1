"""The built-in operations. Each covers a whole array, and returns the same kind of array."""

import operator
from typing import TypeVar

from ktune import _native
from ktune._errors import ArgumentError
from ktune._frameworks import framework_of, is_compiling

ArrayT = TypeVar("ArrayT")

_REDUCTIONS = {"sum": 1, "min": 2, "max": 3, "argmin": 4, "argmax": 5}  # as ktune_reduction
_SUM_TYPES = {"f16": "f32", "bf16": "f32", "bool": "i64", "u8": "i64", "i32": "i64"}


def result_type(reduction: str, dtype: str) -> str:
    if reduction == "sum":
        return _SUM_TYPES.get(dtype, dtype)
    return dtype if reduction in ("min", "max") else "i64"


def launch_reduce(x: ArrayT, reduction: str) -> ArrayT:
    dtype, device, _ = _native.describe(reduction, "x", x)
    framework = framework_of(x)
    result = framework.empty((), result_type(reduction, dtype), device)
    _native.reduce(reduction, _REDUCTIONS[reduction], result, x)
    return framework.adopt(result)  # type: ignore[no-any-return]


def launch_histogram(x: ArrayT, bins: int, low: float, high: float) -> ArrayT:
    _, device, _ = _native.describe("histogram", "x", x)
    if not 1 <= operator.index(bins) <= 2**27:  # before that much is allocated
        raise ArgumentError(f"histogram: 'bins' must be from 1 to 2^27, not {bins}")
    framework = framework_of(x)
    counts = framework.empty((bins,), "i64", device)
    _native.histogram(counts, x, low, high)
    return framework.adopt(counts)  # type: ignore[no-any-return]


def _reduce(x: ArrayT, reduction: str) -> ArrayT:
    if is_compiling():
        from ktune import _torch

        return _torch.reduce(x, reduction)  # type: ignore[no-any-return]
    return launch_reduce(x, reduction)


def sum(x: ArrayT) -> ArrayT:
    """The sum of all elements: a float32 for 16-bit floats, and an int64 for integers."""
    return _reduce(x, "sum")


def min(x: ArrayT) -> ArrayT:
    """The least element, or NaN if there is one."""
    return _reduce(x, "min")


def max(x: ArrayT) -> ArrayT:
    """The greatest element, or NaN if there is one."""
    return _reduce(x, "max")


def argmin(x: ArrayT) -> ArrayT:
    """The flat index of the first least element, or of the first NaN."""
    return _reduce(x, "argmin")


def argmax(x: ArrayT) -> ArrayT:
    """The flat index of the first greatest element, or of the first NaN."""
    return _reduce(x, "argmax")


def histogram(x: ArrayT, bins: int, range: tuple[float, float]) -> ArrayT:
    """The int64 counts in equal bins, from `range[0]` up to but not including `range[1]`."""
    low, high = range
    if is_compiling():
        from ktune import _torch

        return _torch.histogram(x, bins, low, high)  # type: ignore[no-any-return]
    return launch_histogram(x, bins, low, high)
