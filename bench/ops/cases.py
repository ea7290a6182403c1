"""What is measured: each case's seeded data, its expected result, and who can compute it."""

import functools
import itertools
import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import cupy
import cupyx.scipy.special
import torch
from cub import OPERATORS, Cub
from timing import Call, Work

import ktune

LARGE = 256 << 20
SIZES = (256 << 10, 8 << 20, LARGE)
DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}

Reduce = Callable[[Any, int], Any]

# In ktune, PyTorch and CuPy, and the bytes of ktune's result for an element of some size.
REDUCTIONS: dict[str, tuple[Reduce, Reduce, Reduce, Callable[[int], int]]] = {
    "sum": (ktune.sum, lambda x, dim: x.sum(dim), cupy.sum, lambda _: 4),
    "max": (ktune.max, lambda x, dim: x.amax(dim), cupy.max, lambda size: size),
    "argmax": (ktune.argmax, lambda x, dim: x.argmax(dim), cupy.argmax, lambda _: 8),
    "variance": (
        lambda x, dim: ktune.mean_var(x, dim)[1],
        lambda x, dim: torch.var_mean(x, dim, correction=0)[0],
        cupy.var,
        lambda _: 8,
    ),
    "logsumexp": (
        ktune.logsumexp,
        lambda x, dim: x.logsumexp(dim),
        cupyx.scipy.special.logsumexp,
        lambda _: 4,
    ),
}

# For so many segments, with their mean.
LENGTHS: dict[str, tuple[Callable[[int], Any], float]] = {
    "0 to 16": (lambda count: torch.randint(17, (count,), device="cuda"), 8),
    "0 to 200": (lambda count: torch.randint(201, (count,), device="cuda"), 100),
    "0 to 8,000": (lambda count: torch.randint(8001, (count,), device="cuda"), 4000),
    "power law": (lambda count: (3.3 * _uniform(count).clamp(1e-7) ** -0.8).long(), 16),
}


@dataclass
class Peers:
    cub: Cub | None
    has_compiled: bool


@dataclass
class Case:
    group: str
    name: str
    size: int  # of the input, in bytes
    make: Callable[[Peers], Work]


def _uniform(count: int) -> Any:
    return torch.rand(count, device="cuda")


def _matrix(size: int, dtype: str, columns: int) -> Any:
    rows = size // (columns * DTYPES[dtype].itemsize)
    return (torch.randn(rows, columns, device="cuda") + 3).to(DTYPES[dtype])


@functools.cache
def _compiled(op: str) -> Any:
    return torch.compile(REDUCTIONS[op][1], dynamic=False, fullgraph=True)


def _axis(size: int, op: str, dtype: str, dim: int, columns: int, peers: Peers) -> Work:
    ours, eager, in_cupy, result_bytes = REDUCTIONS[op]
    x = _matrix(size, dtype, columns)
    calls: dict[str, Call] = {"ktune": lambda: ours(x, dim), "eager": lambda: eager(x, dim)}
    if peers.has_compiled:
        calls["compiled"] = functools.partial(_compiled(op), x, dim)
    if dtype == "f32":
        calls["CuPy"] = functools.partial(in_cupy, cupy.from_dlpack(x), dim)
    if peers.cub and dim == 1 and op in OPERATORS:
        calls["CUB"] = functools.partial(peers.cub.rows, op, x)
    written = x.shape[1 - dim] * result_bytes(x.element_size())
    return Work(x.nbytes + written, lambda: eager(x.double(), dim), calls)


def _custom(dtype: str, dim: int | None, columns: int, _: Peers) -> Work:
    x = _matrix(LARGE, dtype, columns)
    own_sum = ktune.Reduction("x", "a + b", "0")
    calls = {"ktune": lambda: own_sum(x, dim), "built-in": lambda: ktune.sum(x, dim)}
    written = 4 * (1 if dim is None else x.shape[1 - dim])
    return Work(x.nbytes + written, lambda: x.double().sum(dim), calls)


def _ragged(distribution: str, peers: Peers) -> Work:
    draw, mean = LENGTHS[distribution]
    ends = draw(int(1.2 * LARGE / 4 / mean)).cumsum(0)
    offsets = torch.cat([ends.new_zeros(1), ends[ends <= LARGE // 4]]).int()
    x = _uniform(int(offsets[-1]))
    eager = functools.partial(torch.segment_reduce, reduce="sum", offsets=offsets, unsafe=True)
    calls: dict[str, Call] = {
        "ktune": lambda: ktune.sum(x, offsets=offsets),
        "eager": lambda: eager(x),
    }
    if peers.cub:
        calls["CUB"] = functools.partial(peers.cub.segments, x, offsets)
    return Work(x.nbytes + 2 * offsets.nbytes, lambda: eager(x.double()), calls)


def _bincount(n: int, bins: int, peers: Peers) -> Work:
    x = torch.randint(bins, (n,), dtype=torch.int32, device="cuda")
    calls: dict[str, Call] = {
        "ktune": lambda: ktune.bincount(x, bins),
        "eager": lambda: torch.bincount(x, minlength=bins),
        "CuPy": functools.partial(cupy.bincount, cupy.from_dlpack(x), minlength=bins),
    }
    if peers.cub:
        calls["CUB"] = functools.partial(peers.cub.bincount, x, bins)
    return Work(x.nbytes + 8 * bins, calls["eager"], calls)


def _weighted(n: int, bins: int, _: Peers) -> Work:
    x, weights = torch.randint(bins, (n // 2,), dtype=torch.int32, device="cuda"), _uniform(n // 2)
    calls: dict[str, Call] = {
        "ktune": lambda: ktune.bincount(x, bins, weights=weights),
        "eager": lambda: torch.bincount(x, weights, bins),
        "CuPy": functools.partial(cupy.bincount, *map(cupy.from_dlpack, (x, weights)), bins),
    }
    return Work(2 * x.nbytes + 8 * bins, lambda: torch.bincount(x, weights.double(), bins), calls)


def _edges(n: int, bins: int, peers: Peers) -> Work:
    x, edges = _uniform(n), _uniform(bins + 1).sort().values
    edges[0], edges[-1] = 0, 1
    doubles = edges.double()
    calls: dict[str, Call] = {
        "ktune": lambda: ktune.histogram(x, doubles),
        "eager": lambda: torch.bincount(torch.bucketize(x, edges[1:], right=True), minlength=bins),
        "CuPy": lambda: cupy.histogram(cupy.from_dlpack(x), cupy.from_dlpack(edges))[0],
    }
    if peers.cub:
        calls["CUB"] = functools.partial(peers.cub.edges, x, edges)
    return Work(x.nbytes + 16 * bins, calls["eager"], calls)


def _pairs(n: int, bins: int, _: Peers) -> Work:
    x, y, side, square = _uniform(n // 2), _uniform(n // 2), math.isqrt(bins), ((0, 1), (0, 1))

    def expected() -> Any:
        edges = torch.arange(1, side, dtype=torch.float64, device="cuda") * (1 / side)
        row, column = (torch.bucketize(each.double(), edges, right=True) for each in (x, y))
        return torch.bincount(row * side + column, minlength=side**2)

    calls: dict[str, Call] = {
        "ktune": lambda: ktune.histogram2d(x, y, side, square),
        "CuPy": lambda: cupy.histogram2d(*map(cupy.from_dlpack, (x, y)), side, square)[0],
    }
    return Work(2 * x.nbytes + 8 * side**2, expected, calls)


def _spread(draws: random.Random, low: int, high: int, strata: int) -> list[int]:
    """Both ends, and a log-uniform size from each stratum. Every other one is a multiple of 8."""
    sizes = [round(low * (high / low) ** ((i + draws.random()) / strata)) for i in range(strata)]
    return [low, *(n if i % 2 == 0 else max(8, n // 8 * 8) for i, n in enumerate(sizes)), high]


def cases(seed: int) -> Iterator[Case]:
    draws, bind = random.Random(seed), functools.partial
    widths = _spread(draws, 3, 1 << 20, 6)
    for op, dtype, dim, size, columns in itertools.product(
        REDUCTIONS, DTYPES, (1, 0), SIZES, widths
    ):
        if size >= 2 * columns * DTYPES[dtype].itemsize:
            name = f"{op} {dtype}, {'last' if dim else 'first'} axis, {columns} columns"
            yield Case("axis", name, size, bind(_axis, size, op, dtype, dim, columns))
    for dtype in DTYPES:
        for axis, columns in [(None, 1), *itertools.product((1, 0), widths[1::3])]:
            name = f"{dtype}, axis {axis}, {columns} columns"
            yield Case("custom", name, LARGE, bind(_custom, dtype, axis, columns))
    for distribution in LENGTHS:
        yield Case("ragged", distribution, LARGE, bind(_ragged, distribution))
    n = LARGE // 4 - draws.randrange(1 << 16)
    for group, make, most in (
        ("bincount", _bincount, 16384),
        ("2-D", _pairs, 16384),
        ("weighted", _weighted, 4096),
        ("edges", _edges, 4096),
    ):
        for bins in _spread(draws, 16, most, 3):
            yield Case(group, f"{bins} bins", LARGE, bind(make, n, bins))
