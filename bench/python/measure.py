"""One measurement, in a process of its own: measure.py NAME [ktune|triton]. It prints JSON."""

import ctypes
import functools
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

BLOCKS, ITEMS = [64, 128, 256, 512, 1024], list(range(1, 21))
BATCH, ROUNDS = 200, 101  # a batch fits in the driver's queue, so no call waits for the GPU


def make_args(n: int) -> tuple[Any, ...]:
    z, x, y = (torch.rand(n, device="cuda") for _ in range(3))
    torch.cuda.synchronize()
    return z, x, y, n


def build_loops() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("bare_launch.c"), f"{folder}/loops.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        return ctypes.CDLL(library)


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"a call of the driver or of libktune failed with {status}")


def addresses_of(args: tuple[Any, ...]) -> Any:
    """As a launch takes them. The values follow their addresses in the same array."""
    *tensors, n = args
    words = (ctypes.c_uint64 * 8)(0, 0, 0, 0, *(tensor.data_ptr() for tensor in tensors), n)
    words[:4] = [ctypes.addressof(words) + 8 * i for i in range(4, 8)]
    return words


def make_bare_launch(
    loops: ctypes.CDLL, source: str, args: tuple[Any, ...]
) -> Callable[[int], None]:
    import cupy

    name = "add<256, 1>"
    kernel = cupy.RawModule(code=source, name_expressions=[name]).get_function(name)
    launch, addresses = ctypes.CDLL("libcuda.so.1").cuLaunchKernel, addresses_of(args)
    return lambda count: check(
        loops.launch_repeatedly(
            launch, ctypes.c_void_p(kernel.kernel.ptr), args[3] // 256, 256, addresses, count
        )
    )


def make_plan_launch(loops: ctypes.CDLL, path: str, args: tuple[Any, ...]) -> Callable[[int], None]:
    """Of the winner that the package has stored, through the libktune at `path`."""
    library = ctypes.CDLL(path)
    db, table, plan = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    n, addresses = ctypes.c_int64(args[3]), addresses_of(args)
    signature, size_count = b"float *z, const float *x, const float *y", ctypes.c_size_t(1)
    check(library.ktune_open(ctypes.byref(db), None, None))
    check(library.ktune_table_open(ctypes.byref(table), db, b"add", None, b"n=?", None))
    check(
        library.ktune_plan_open(
            ctypes.byref(plan), table, signature, ctypes.byref(n), size_count, 0, None
        )
    )
    return lambda count: check(
        loops.launch_plan_repeatedly(library.ktune_plan_launch, plan, n, addresses, count)
    )


def host_time() -> dict[str, float]:
    """The median of each way's batches, in microseconds for a call. The ways take turns."""
    import cupy
    import with_ktune
    import with_triton

    args = make_args(1024)
    cupy_args = (*map(cupy.from_dlpack, args[:3]), args[3])
    add, untuned = (with_ktune.make_add([256], [1, 2]) for _ in range(2))
    add(*args)
    untuned.tuning = "off"  # so that a size of 0, which has an empty grid, stays in C
    loops = build_loops()
    ways: dict[str, Callable[[int], None]] = {
        "ktune": functools.partial(with_ktune.call_repeatedly, add, args),
        "cupy": functools.partial(with_ktune.call_repeatedly, add, cupy_args),
        "triton": functools.partial(
            with_triton.call_repeatedly, with_triton.make_add([256], [1, 2]), args
        ),
        "bare": make_bare_launch(loops, with_ktune.ADD, args),
        "no launch": functools.partial(with_ktune.call_repeatedly, untuned, (*args[:3], 0)),
    }
    if folder := os.environ.get("KTUNE_LIB_DIR"):
        ways["plan"] = make_plan_launch(loops, f"{folder}/libktune.so.0", args)
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(1 + ROUNDS):
        for name, repeat in ways.items():
            torch.cuda.synchronize()
            began = time.perf_counter()
            repeat(BATCH)
            times[name].append((time.perf_counter() - began) / BATCH * 1e6)
    return {name: statistics.median(batches[1:]) for name, batches in times.items()}


def first_call(tuner: str) -> float:
    """Seconds from the kernel's definition to the end of its first call."""
    side = importlib.import_module(f"with_{tuner}")
    z, x, y, _ = args = make_args(1 << 20)
    began = time.perf_counter()
    side.call_repeatedly(side.make_add(BLOCKS, ITEMS), args, 1)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - began
    if not torch.equal(z, x + y):
        raise RuntimeError("the result is wrong")
    return seconds


def faults(tuner: str) -> str:
    side = importlib.import_module(f"with_{tuner}")
    z, x, y, _ = args = make_args(256)
    before = x.cpu(), y.cpu()
    try:
        outcomes = side.call_faulty(args)
    except RuntimeError:
        outcomes = "raises"
    try:
        is_intact = all(
            map(torch.equal, (x.cpu(), y.cpu(), z.cpu()), (*before, before[0] + before[1]))
        )
    except RuntimeError:
        return f"{outcomes}; the context is lost"
    return f"{outcomes}; tensors {'intact' if is_intact else 'DAMAGED'}"


if __name__ == "__main__":
    measurements: dict[str, Callable[..., object]] = {
        "host_time": host_time,
        "first_call": first_call,
        "faults": faults,
    }
    print(json.dumps(measurements[sys.argv[1]](*sys.argv[2:])))
