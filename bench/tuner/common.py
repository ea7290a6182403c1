"""What the tuner's benchmarks share: running a command with nothing stored or cached."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

Object = dict[str, Any]  # as JSON has it

CACHES = ["KTUNE_CACHE", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR"]


def attempt(folder: Path, *command: str) -> subprocess.CompletedProcess[str]:
    """Run a command that may fail, with the database and all caches in `folder`."""
    folder.mkdir(exist_ok=True)
    places = {name: str(folder / name) for name in [*CACHES, "KTUNE_DB"]}
    return subprocess.run(command, env=os.environ | places, capture_output=True, text=True)


def run(folder: Path, *command: str) -> tuple[Object, float]:
    """The command's JSON and its wall time, with the database and all caches in `folder`."""
    began = time.monotonic()
    done = attempt(folder, *command)
    seconds = time.monotonic() - began
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return json.loads(done.stdout), seconds


def settings(values: Object) -> str:
    """A problem or a config, as `--problem` and `--config` take it."""
    return ",".join(f"{name}={value}" for name, value in values.items())


def breakdown(report: Object) -> str:
    """Where the time of a tuning run went."""
    return ", ".join(f"{name} {seconds:.1f}" for name, seconds in report["seconds"].items())
