#!/usr/bin/env python3
"""CPU time and peak memory of each operation on many trials: scale.py [TUNE [TRIALS...]]"""

import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

MOST_MEGABYTES = 250
MOST_GROWTH = 2  # of the time for one trial, from the smallest size to the largest
SAMPLES = 32  # launches of a config, as in the published results of Kernel Tuner

PARAMS: dict[str, list[int] | list[str]] = {
    "block_size_x": list(range(16, 176, 16)),
    "block_size_y": [1, 2, 4, 8, 16],
    "tile_size_x": [1, 2, 3, 4, 5],
    "tile_size_y": [1, 2, 3, 4, 5],
    "unroll_factor": [1, 2, 4, 8, 16],
    "pipeline_stages": [1, 2, 3, 4, 5],
    "vector_width": [1, 2, 4, 8],
    "layout": ["row", "column"],
    "use_padding": [0, 1],
    "use_shmem": [0, 1],
}

Config = dict[str, object]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def make_trials(count: int) -> Iterator[tuple[Config, float | None]]:
    """Invented times in milliseconds. One config in 20 fails."""
    generator = random.Random(0)
    for values in itertools.islice(itertools.product(*PARAMS.values()), count):
        time = None if generator.random() < 0.05 else 1 + generator.expovariate(0.2)
        yield dict(zip(PARAMS, values, strict=True)), time


def write_recording(path: Path, count: int) -> None:
    with path.open("w") as out:
        print(*PARAMS, "time_ms", sep=",", file=out)
        for config, time in make_trials(count):
            print(*config.values(), f"{time:.6g}" if time else "", sep=",", file=out)


def write_cache(path: Path, count: int) -> None:
    """As Kernel Tuner appends to it: a line for each config."""
    header = {
        "device_name": "gpu",
        "kernel_name": "kernel",
        "problem_size": [4096, 4096],
        "tune_params_keys": list(PARAMS),
        "tune_params": PARAMS,
        "objective": "time",
    }
    rest = (
        '"compile_time": 918.5990339610726, "verification_time": 0, '
        '"benchmark_time": 127.43167299994639, "strategy_time": 0, '
        '"framework_time": 105.24242906831205, "timestamp": "2024-01-01 09:54:05.502007+00:00"'
    )
    with path.open("w") as out:
        out.write(json.dumps(header, indent="")[:-2] + ',\n"cache": {')
        for i, (config, time) in enumerate(make_trials(count)):
            key = ",".join(map(str, config.values()))
            result = '"CompilationFailedConfig"'
            if time:
                result = f'{time}, "times": [{", ".join([str(time)] * SAMPLES)}]'
            out.write(",\n" if i else "\n")
            out.write(f'"{key}": {json.dumps(config)[:-1]}, "time": {result}, {rest}}}')
        out.write("}\n}")


def write_t4(path: Path, count: int) -> None:
    """Indented, with a line for each number. A template is far quicker than json.dump()."""
    entry = {
        "timestamp": "2024-01-01 09:54:05.502007+00:00",
        "configuration": dict.fromkeys(PARAMS, "%s"),
        "times": {"compilation": 918.5990339610726, "framework": 105.2424290, "runtimes": ["%s"]},
        "invalidity": "%s",
        "correctness": 1,
        "measurements": [{"name": "time", "value": "%s", "unit": "ms"}],
        "objectives": ["time"],
    }
    template = json.dumps(entry, indent=2).replace('"%s"', "%s").replace("\n", "\n    ")
    with path.open("w") as out:
        out.write('{\n  "results": [')
        for i, (config, time) in enumerate(make_trials(count)):
            values = [f'"{v}"' if isinstance(v, str) else v for v in config.values()]
            result = ["", '"compile"', '"CompilationFailedConfig"']
            if time:
                result = [",\n          ".join([str(time)] * SAMPLES), '"correct"', str(time)]
            out.write((",\n    " if i else "\n    ") + template % (*values, *result))
        out.write('\n  ],\n  "metadata": {"timeunit": "milliseconds"}\n}\n')


def run(tune: str, arguments: str, folder: Path, expected: str) -> Cost:
    """`expected` is a part of the output that shows that the work was done."""
    command = [tune, *arguments.split()]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0 or expected not in output:
        sys.exit(f"`tune {arguments}` failed, or did not print '{expected}':\n{output}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def measure_database(tune: str, folder: Path, count: int) -> Iterator[tuple[str, Cost]]:
    write_recording(folder / "kernel.gpu.csv", count)
    replay = "--replay kernel.gpu.csv --db replay.db --strategy exhaustive"
    yield "replay a CSV, every config", run(tune, replay, folder, f"{count}")
    yield "report", run(tune, "report --db replay.db -o report.html", folder, "Wrote")
    yield "explain", run(tune, "explain kernel --db replay.db", folder, f"{count}")
    for name in ["recording", "t4", "kernel-tuner"]:
        export = f"export --db replay.db --format {name} -o exported --json"
        yield f"export {name}", run(tune, export, folder, '"bytes"')
    yield "replay it again with --retune", run(tune, f"{replay} --retune", folder, f"{count}")
    yield "prune --trials", run(tune, "prune --trials --db replay.db", folder, f"{count}")


def measure_cache(tune: str, folder: Path, count: int) -> Iterator[tuple[str, Cost]]:
    write_cache(folder / "cache.json", count)
    command = "import cache.json --db cache.db"
    yield "import kernel-tuner", run(tune, command, folder, f"{count} trials")


def measure_t4(tune: str, folder: Path, count: int) -> Iterator[tuple[str, Cost]]:
    write_t4(folder / "kernel.gpu.json", count)
    yield "import t4", run(tune, "import kernel.gpu.json --db t4.db", folder, f"{count} trials")
    replay = "--replay kernel.gpu.json --db t4-replay.db --strategy exhaustive"
    yield "replay T4, every config", run(tune, replay, folder, f"{count}")


def main() -> None:
    tune = shutil.which(sys.argv[1] if len(sys.argv) > 1 else "tune")
    sizes = sorted(map(int, sys.argv[2:])) or [10**5, 10**6]
    if not tune or sizes[-1] > 10**6:
        sys.exit("usage: scale.py [TUNE [TRIALS...]], with at most 1000000 trials")
    costs: dict[str, list[Cost]] = {}
    for size, measure in itertools.product(sizes, [measure_database, measure_cache, measure_t4]):
        with tempfile.TemporaryDirectory() as folder:
            for name, cost in measure(os.path.abspath(tune), Path(folder), size):
                print(f"{size:8} {name:30} {cost.seconds:6.1f} s {cost.megabytes:5.0f} MB")
                sys.stdout.flush()
                costs.setdefault(name, []).append(cost)
    for name, (first, *others) in costs.items():
        last = others[-1] if others else first
        if last.megabytes > MOST_MEGABYTES:
            sys.exit(f"{name}: over the limit of {MOST_MEGABYTES} MB")
        if last.seconds / sizes[-1] > MOST_GROWTH * first.seconds / sizes[0]:
            sys.exit(f"{name}: the time grows faster than the number of trials")


if __name__ == "__main__":
    main()
