"""Measure reductions along an axis, ragged sums and histograms beside CUB, PyTorch and CuPy.

It needs a GPU, ktune, PyTorch and CuPy. It fails if one of ktune's results is wrong.
"""

import argparse
import json
import multiprocessing
import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from statistics import geometric_mean
from threading import Barrier, Lock
from typing import Any

Row = dict[str, Any]


def run_share(options: argparse.Namespace, job: int, compiled: Barrier, gpu: Lock) -> list[Row]:
    """Compiling takes most of the time, so all jobs do that at once. Then they measure in turn."""
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    try:
        import cases
        import cupy
        import timing
        import torch
        from cub import Cub

        torch._dynamo.config.recompile_limit = 1000
        peers = cases.Peers(Cub(options.cub) if options.cub else None, not options.no_compile)
        chosen = [
            case
            for case in cases.cases(options.seed)
            if re.search(options.only, f"{case.group}: {case.name}, {case.size >> 10} KiB")
        ]
        share = chosen[job * len(chosen) // options.jobs : (job + 1) * len(chosen) // options.jobs]
        for case in share:
            torch.manual_seed(options.seed)
            for call in case.make(peers).contenders.values():
                call()
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
        cupy.get_default_memory_pool().free_all_blocks()
    finally:
        compiled.wait()

    rows = []
    with gpu:
        for case in share:
            torch.manual_seed(options.seed)
            work = case.make(peers)
            us, wrong = timing.measure(work)
            floor_us = work.bytes / timing.peak_bytes_per_us()
            rows.append(
                {"group": case.group, "name": case.name, "size": case.size}
                | {"us": us, "wrong": wrong, "share": floor_us / us["ktune"]}
            )
            print(describe(rows[-1]), flush=True)  # so that an interrupted run keeps its figures
        torch.cuda.empty_cache()
    return rows


def speed_up(row: Row) -> float:
    """Over the best peer."""
    return float(min(us for name, us in row["us"].items() if name != "ktune") / row["us"]["ktune"])


def describe(row: Row) -> str:
    times = ", ".join(
        f"{name} {us:.1f}{' (WRONG)' if name in row['wrong'] else ''}"
        for name, us in row["us"].items()
    )
    return (
        f"{row['group']}: {row['name']}, {row['size'] >> 10} KiB: "
        f"{row['share']:.0%}, {speed_up(row):.2f}x; µs: {times}"
    )


def print_summary(rows: list[Row]) -> None:
    print("\n| | KiB | cases | of peak: mean, worst | over the best peer: mean, worst |")
    print("|---|--:|--:|--:|--:|")
    for group, size in dict.fromkeys((row["group"], row["size"]) for row in rows):
        own = [row for row in rows if (row["group"], row["size"]) == (group, size)]
        shares, ratios = [row["share"] for row in own], [speed_up(row) for row in own]
        print(
            f"| {group} | {size >> 10} | {len(own)} "
            f"| {geometric_mean(shares):.0%}, {min(shares):.0%} "
            f"| {geometric_mean(ratios):.2f}, {min(ratios):.2f} |"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cub", type=os.path.abspath, help="the library built from cub.cu")
    parser.add_argument("--no-compile", action="store_true", help="leave torch.compile out")
    parser.add_argument("--only", default="", help="the cases that match this regular expression")
    parser.add_argument("--seed", type=int, default=1, help="of the shapes and the data")
    parser.add_argument("--jobs", type=int, default=min(16, os.cpu_count() or 1))
    parser.add_argument("--json", help="also write every case to this file")
    options = parser.parse_args()

    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(options.jobs, context) as pool:
        compiled = manager.Barrier(options.jobs)  # type: ignore[attr-defined]
        gpu = manager.Lock()
        jobs = [pool.submit(run_share, options, i, compiled, gpu) for i in range(options.jobs)]
        failures = [failure for job in jobs if (failure := job.exception())]
        rows = [row for job in jobs if not job.exception() for row in job.result()]
    print_summary(rows)
    if options.json:
        with open(options.json, "w") as file:
            json.dump(rows, file, indent=1)
    if failures:
        raise failures[0]
    return int(any("ktune" in row["wrong"] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
