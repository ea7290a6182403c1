"""The built-in histograms, by NumPy's rules. Each returns the same kind of array as it is given."""

import array
import itertools
import math
import numbers
from collections.abc import Sequence, Sized
from typing import Any, TypeVar, cast

from ktune import _native
from ktune._errors import ArgumentError
from ktune._frameworks import Array, Shape, framework_of, is_compiling
from ktune._reductions import shape_of

ArrayT = TypeVar("ArrayT")
Range = tuple[float, float]
Bins = Any  # a count; or the edges, as a sequence of numbers or as an array on the GPU

_MAX_BINS = 2**27
_HOST = 1  # DLPack's kind of device


def result_shape(shape: Shape, counts: Sequence[int], by_row: bool) -> Shape:
    return (*(shape[:-1] if by_row else ()), *counts)


def launch(
    name: str,
    samples: Sequence[Array],
    weights: Array,
    counts: Sequence[int],
    ends: Sequence[float],
    edges: Sequence[Array],
    closed: bool,
    by_row: bool,
) -> Array:
    """Each axis has two of `ends`, or one of `edges`; or else the samples are indices."""
    _, device, _ = _native.describe(name, "x", samples[0])
    framework, shape = framework_of(samples[0]), tuple(samples[0].shape)
    results = framework.empty(
        result_shape(shape, counts, by_row), "i64" if weights is None else "f64", device
    )
    rows, length = (math.prod(shape[:-1]), shape[-1]) if by_row else (1, math.prod(shape))
    axes = tuple(
        (x, count, *(ends[2 * i : 2 * i + 2] or (0, 0)), edges[i] if edges else None)
        for i, (x, count) in enumerate(zip(samples, counts, strict=True))
    )
    _native.histogram(name, results, axes, weights, rows, length, closed, not (ends or edges))
    return framework.adopt(results)


def _check_count(name: str, count: int) -> None:
    if not 1 <= count <= _MAX_BINS:  # before that much is allocated
        raise ArgumentError(f"{name}: 'bins' must give from 1 to 2^27 bins, not {count}")


def _is_count(bins: Bins) -> bool:
    return isinstance(bins, numbers.Integral)


def _ends(name: str, ends: Range | None) -> list[float]:
    if ends is None or len(ends) != 2:
        raise ArgumentError(
            f"{name}: even bins need a 'range' of (low, high); finding one would wait for the GPU"
        )
    low, high = float(ends[0]), float(ends[1])
    return [low - 0.5, high + 0.5] if low == high else [low, high]


def _upload(name: str, edges: Sequence[float], x: Array) -> Array:
    values = [float(edge) for edge in edges]
    if not all(a <= b for a, b in itertools.pairwise(values)):
        raise ArgumentError(f"{name}: the edges in 'bins' must be sorted numbers")
    if is_compiling():
        from ktune import _torch

        return _torch.doubles(values, x)
    framework = framework_of(x)
    on_gpu = framework.empty((len(values),), "f64", _native.describe(name, "x", x)[1])
    _native.upload(name, on_gpu, array.array("d", values).tobytes())
    return framework.adopt(on_gpu)


def _as_doubles(edges: Array) -> Array:
    if hasattr(edges, "double"):
        return edges.double()
    return edges.astype("float64", copy=False) if hasattr(edges, "astype") else edges


def _edges(name: str, bins: Bins, ends: Range | None, x: Array) -> Array:
    if _is_count(bins):
        _check_count(name, bins)
        low, high = _ends(name, ends)
        return _upload(name, [*(i * ((high - low) / bins) + low for i in range(bins)), high], x)
    is_array = hasattr(bins, "__dlpack__")
    if not (
        len(bins.shape) == 1
        if is_array
        else isinstance(bins, Sequence) and not isinstance(bins, str)
    ):
        raise ArgumentError(f"{name}: 'bins' must be a count, or a list of edges, not {bins!r}")
    if is_array and (is_compiling() or bins.__dlpack_device__()[0] != _HOST):
        return _as_doubles(bins)
    return _upload(name, bins, x)


def _count(
    name: str,
    samples: Sequence[ArrayT],
    bins: Sequence[Bins],
    ranges: Sequence[Range | None] | None,
    weights: Array,
    closed: bool,
    dim: int | None,
) -> ArrayT:
    """`ranges` is None for indices."""
    shape = shape_of(name, "x", samples[0])
    for role, other in ("y", samples[-1]), ("weights", weights):
        if other is not None and shape_of(name, role, other) != shape:
            raise ArgumentError(f"{name}: {role!r} must have the shape of 'x', which is {shape}")
    if dim is not None and (not shape or dim not in (-1, len(shape) - 1)):
        raise ArgumentError(f"{name}: 'dim' must be the last axis, or None for all")
    ends: list[float] = []
    edges: list[Array] = []
    if ranges and all(_is_count(each) for each in bins):
        ends = [end for each in ranges for end in _ends(name, each)]
    elif ranges:
        edges = [_edges(name, *axis) for axis in zip(bins, ranges, samples, strict=True)]
    counts = [each.shape[0] - 1 for each in edges] or [int(each) for each in bins]
    for count in (*counts, math.prod(counts)):
        _check_count(name, count)
    arguments = name, samples, weights, counts, ends, edges, closed, dim is not None
    if is_compiling():
        from ktune import _torch

        return cast(ArrayT, _torch.histogram(*arguments))
    return cast(ArrayT, launch(*arguments))


def histogram(
    x: ArrayT,
    bins: Bins = 10,
    range: Range | None = None,
    *,
    weights: ArrayT | None = None,
    closed: bool = True,
    dim: int | None = None,
) -> ArrayT:
    """The counts of `numpy.histogram`, as int64; or with `weights`, their sums as float64.

    `bins` is a number of even bins over `range`, or else their edges. The last bin holds its upper
    edge, unless `closed` is false. With `dim=-1`, each row gets a histogram of its own.
    """
    return _count("histogram", [x], [bins], [range], weights, closed, dim)


def histogram2d(
    x: ArrayT,
    y: ArrayT,
    bins: Bins = 10,
    range: tuple[Range, Range] | None = None,
    *,
    weights: ArrayT | None = None,
    closed: bool = True,
    dim: int | None = None,
) -> ArrayT:
    """The same for pairs of samples. `bins` is for both axes, unless it is a pair itself."""
    is_pair = isinstance(bins, Sized) and len(bins) == 2
    ranges = (None, None) if range is None else range
    if len(ranges) != 2 or not all(each is None or hasattr(each, "__len__") for each in ranges):
        raise ArgumentError("histogram2d: 'range' must have a (low, high) for each axis")
    return _count(
        "histogram2d", [x, y], bins if is_pair else [bins, bins], ranges, weights, closed, dim
    )


def bincount(
    x: ArrayT, bins: int, *, weights: ArrayT | None = None, dim: int | None = None
) -> ArrayT:
    """As `numpy.bincount`, but with exactly `bins` results, so that it need not wait for the GPU.

    Indices that are negative, or `bins` or more, are left out.
    """
    if not _is_count(bins):
        raise ArgumentError(f"bincount: 'bins' must be an integer, not {bins!r}")
    return _count("bincount", [x], [bins], None, weights, False, dim)
