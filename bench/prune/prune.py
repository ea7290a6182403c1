#!/usr/bin/env python3
"""Time `tune prune` on databases of 10^5 and 10^6 trials: prune.py [TUNE]"""

import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

CONFIGS = 10_000
MOST_MEGABYTES = 250


def make_database(tune: str, path: Path, trials: int) -> None:
    """Replay an invented recording, and copy its run so that each problem was tuned twice."""
    recording = path.with_name("kernel.gpu.csv")
    configs = itertools.product(range(32, 352, 32), range(1, 11), range(1, 11), range(1, 11))
    with recording.open("w") as out:
        print("block,items,unroll,stages,finish,time_ms", file=out)
        for i, config in enumerate(configs):
            print(*config, "shuffle", 1 + i * 7919 % CONFIGS / 1000, sep=",", file=out)
    replay = ["--replay", str(recording), "--strategy", "exhaustive", "--problem=n=0"]
    subprocess.run([tune, *replay, "--db", str(path)], check=True, capture_output=True)
    with closing(sqlite3.connect(path)) as db, db:
        run = "space, gpu, origin, verify_hash, started, ktune_version, settings, compiler"
        trial = "sequence, config, outcome, time_us, spread, samples, registers, shared_bytes"
        for i in range(1, trials // CONFIGS):
            db.execute(
                f"INSERT INTO runs (id, uuid, {run}) SELECT ?1, ?1, {run} FROM runs WHERE id = 1",
                (i + 1,),
            )
            db.execute(
                f"INSERT INTO trials (run, problem, {trial})"
                f" SELECT ?, ?, {trial} FROM trials WHERE run = 1",
                (i + 1, f"n={i // 2}"),
            )


def time_prune(tune: str, path: Path, arguments: list[str], removed: int) -> bool:
    copy = shutil.copy(path, path.with_name("copy.db"))
    command = [tune, "prune", *arguments, "--json", "--db", str(copy)]
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - began
    if status != 0 or (result := json.loads(output))["removed"][0]["trials"] != removed:
        sys.exit(f"the prune did not remove {removed} trials: {output.decode()}")
    megabytes = usage.ru_maxrss * 1024 / 1e6
    cpu = usage.ru_utime + usage.ru_stime
    print(
        f"  {' '.join(arguments)}: {seconds:.2f} s ({cpu:.2f} s of CPU), {megabytes:.0f} MB at the"
        f" peak; the file from {result['bytes_before'] / 1e6:.1f}"
        f" to {result['bytes_after'] / 1e6:.1f} MB"
    )
    return megabytes <= MOST_MEGABYTES


def main() -> None:
    tune = sys.argv[1] if len(sys.argv) > 1 else "tune"
    verdicts = []
    for trials in 10**5, 10**6:
        print(f"{trials} trials")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "tuned.db"
            make_database(tune, path, trials)
            verdicts += [
                time_prune(tune, path, ["--trials"], trials // 2),
                time_prune(tune, path, ["--trials", "--dry-run"], trials // 2),
                time_prune(tune, path, ["kernel"], trials),
            ]
    if not all(verdicts):
        sys.exit(f"over the limit of {MOST_MEGABYTES} MB")


if __name__ == "__main__":
    main()
