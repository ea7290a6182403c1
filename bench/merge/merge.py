#!/usr/bin/env python3
"""Time `tune merge` on 100 databases of 10,000 trials each: merge.py [TUNE]"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DATABASES = 100
TRIALS = 10_000
MOST_SECONDS = 10
MOST_MEGABYTES = 100


def make_databases(tune: str, folder: Path) -> list[str]:
    """Replay one invented recording, as if for another size each time."""
    recording = folder / "kernel.gpu.csv"
    configs = itertools.product(range(32, 352, 32), range(1, 11), range(1, 11), range(1, 11))
    with recording.open("w") as out:
        print("block,items,unroll,stages,finish,time_ms", file=out)
        for i, config in enumerate(configs):
            print(*config, "shuffle", 1 + i * 7919 % TRIALS / 1000, sep=",", file=out)
    paths = [str(folder / f"{i}.db") for i in range(DATABASES)]
    for i, path in enumerate(paths):
        replay = ["--replay", str(recording), "--strategy", "exhaustive", "--db", path]
        subprocess.run([tune, *replay, f"--problem=n={2**20 + i}"], check=True, capture_output=True)
    return paths


def time_merge(label: str, command: list[str], new_trials: int) -> bool:
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - began
    if status != 0 or json.loads(output)["trials"] != new_trials:
        sys.exit(f"the merge did not add {new_trials} trials: {output.decode()}")
    megabytes = usage.ru_maxrss * 1024 / 1e6
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{label}: {seconds:.1f} s ({cpu:.1f} s of CPU), {megabytes:.0f} MB at the peak")
    return seconds <= MOST_SECONDS and megabytes <= MOST_MEGABYTES


def main() -> None:
    tune = sys.argv[1] if len(sys.argv) > 1 else "tune"
    with tempfile.TemporaryDirectory() as folder:
        paths = make_databases(tune, Path(folder))
        merge = [tune, "merge", *paths, "--json", "--db", f"{folder}/merged.db"]
        verdicts = [
            time_merge(f"{DATABASES} x {TRIALS} trials", merge, DATABASES * TRIALS),
            time_merge("the same files again", merge, 0),
        ]
    if not all(verdicts):
        sys.exit(f"over the limit of {MOST_SECONDS} s and {MOST_MEGABYTES} MB")


if __name__ == "__main__":
    main()
