"""Measure the Python package beside Triton and cuLaunchKernel, and print a table.

It needs a GPU, ktune, PyTorch, Triton, CuPy and a C compiler. If $KTUNE_LIB_DIR is the folder of
libktune.so.0, it also times a plan from C.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TUNERS = ("ktune", "triton")

Row = tuple[str, str, str, str]


def run(caches: str, *command: str | Path) -> Any:
    """The last line that another Python prints. Its caches and its database are in that folder."""
    names = ("KTUNE_DB", "KTUNE_CACHE", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH")
    environment = os.environ | {name: f"{caches}/{name}" for name in names}
    done = subprocess.run(
        [sys.executable, *command], env=environment, stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


def host_time(caches: str) -> Iterator[Row]:
    us = run(caches, HERE / "measure.py", "host_time")
    call = "host time of a call with three tensors"
    ratio = us["ktune"] / us["triton"]
    yield call, f"{us['ktune']:.2f} µs", f"Triton {us['triton']:.2f} µs", f"{ratio:.2f}x"
    for way, what in (
        ("ktune", call),
        ("cupy", "the same with CuPy's arrays"),
        ("plan", "ktune_plan_launch from C"),
    ):
        if way in us:
            peer = f"cuLaunchKernel {us['bare']:.2f} µs"
            yield what, f"{us[way]:.2f} µs", peer, f"{us[way] - us['bare']:+.2f} µs"
    yield "a call with three tensors that launches nothing", f"{us['no launch']:.2f} µs", "", ""


def first_calls(caches: str) -> Iterator[Row]:
    for what, unit, scale in (
        ("first call, 100 configs, empty caches", "s", 1),
        ("first call in a later process", "ms", 1e3),
    ):
        ours, peer = (scale * run(caches, HERE / "measure.py", "first_call", t) for t in TUNERS)
        yield what, f"{ours:.2f} {unit}", f"Triton {peer:.2f} {unit}", f"{ours / peer:.2f}x"


def imports(caches: str) -> Iterator[Row]:
    code = "import time; t = time.perf_counter(); import {}; print(1e3 * (time.perf_counter() - t))"
    ours, peer = (
        statistics.median(run(caches, "-c", code.format(t)) for _ in range(3)) for t in TUNERS
    )
    yield "import", f"{ours:.1f} ms", f"Triton {peer:.1f} ms", f"{ours / peer:.2f}x"


def faults(caches: str) -> Iterator[Row]:
    ours, peer = (run(caches, HERE / "measure.py", "faults", t) for t in TUNERS)
    yield "a config that traps, and one that times out", ours, f"Triton, the trap: {peer}", ""


def main() -> int:
    parts: dict[str, Callable[[str], Iterator[Row]]] = {
        f.__name__: f for f in (host_time, first_calls, imports, faults)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--wheel", help="also install this wheel afresh, and run the README's example"
    )
    parser.add_argument(
        "--only", action="append", choices=[*parts, "wheel"], help="measure only this"
    )
    arguments = parser.parse_args()

    def wheel(caches: str) -> Iterator[Row]:
        if arguments.wheel:
            verdict = run(caches, HERE / "fresh_install.py", arguments.wheel)
            yield "the README's example, from a new environment", verdict, "", ""

    parts["wheel"] = wheel
    status = 0
    print("| what | ktune | peer | ktune against it |\n|---|---|---|---|")
    for name in arguments.only or parts:
        with tempfile.TemporaryDirectory() as caches:
            try:
                for row in parts[name](caches):
                    print(f"| {' | '.join(row)} |", flush=True)
            except subprocess.CalledProcessError:
                print(f"| {name} | FAILED | | |", flush=True)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
