"""Checking and timing the contenders of one case, all by the same method."""

import functools
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cupy
import torch

ROUNDS = 11
SLOW_US = 5000  # past which a contender is timed only once
TOLERANCES = {torch.bfloat16: 2e-2, torch.float32: 1e-3, torch.float64: 1e-9}
MEMORY_CLOCK_KHZ, BUS_BITS = 36, 37  # of cudaDeviceAttr

Call = Callable[[], Any]


@dataclass
class Work:
    bytes: int  # that ktune must read and write
    expected: Call  # in double precision
    contenders: dict[str, Call]


def peak_bytes_per_us() -> float:
    attribute = cupy.cuda.runtime.deviceGetAttribute
    return float(2 * attribute(MEMORY_CLOCK_KHZ, 0) * attribute(BUS_BITS, 0) / 8e3)


@functools.cache
def _cache_filler() -> Any:
    return torch.ones(1 << 28, device="cuda")


def _time_us(call: Call) -> float:
    """Reading 1 GiB flushes L2. It is repeated if the host needs longer to queue the call."""
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for reads in (1, 4, 16):
        for _ in range(reads):
            _cache_filler().sum()
        start.record()
        call()
        stop.record()
        was_late = start.query()
        stop.synchronize()
        if not was_late:
            break
    return float(1e3 * start.elapsed_time(stop))


def _is_right(result: Any, expected: Any) -> bool:
    found = torch.from_dlpack(result).reshape(expected.shape)
    tolerance = TOLERANCES.get(found.dtype, 0) if expected.is_floating_point() else 0
    return bool(torch.allclose(found.double(), expected.double(), tolerance, tolerance / 10))


def measure(work: Work) -> tuple[dict[str, float], list[str]]:
    """Each contender's median time, and the names of those whose result is wrong."""
    expected = work.expected()
    wrong = [name for name, call in work.contenders.items() if not _is_right(call(), expected)]
    times: dict[str, list[float]] = {name: [] for name in work.contenders}
    for _ in range(ROUNDS):
        for name, call in work.contenders.items():
            if not times[name] or times[name][0] < SLOW_US:
                times[name].append(_time_us(call))
    return {name: statistics.median(each) for name, each in times.items()}, wrong
