"""Configs a second, of ktune and of Kernel Tuner: whole processes, from empty caches.

Needs a GPU, `tune` on the PATH, and kernel_tuner with its CUDA back ends.
"""

import argparse
import importlib.metadata
import statistics
import sys
import tempfile
from pathlib import Path

from common import breakdown, run

HERE = Path(__file__).resolve().parent
CONFIGS = 1000


def ktune_rate(folder: Path) -> float:
    space = str(HERE / "thousand.yaml")
    report, seconds = run(folder, "tune", "--space", space, "--strategy", "exhaustive", "--json")
    if report["failures"] or report["measured"] != CONFIGS or report["compiled"] < CONFIGS:
        raise SystemExit(f"ktune did not compile and pass every config: {report}")
    print(f"ktune: {seconds:.2f} s, {CONFIGS / seconds:.1f} configs a second ({breakdown(report)})")
    return CONFIGS / seconds


def kernel_tuner_rate(folder: Path, backend: str) -> float:
    report, seconds = run(folder, sys.executable, str(HERE / "kernel_tuner_side.py"), backend)
    if report["configs"] != CONFIGS:
        raise SystemExit(f"Kernel Tuner passed only {report['configs']} configs")
    name = f"Kernel Tuner {importlib.metadata.version('kernel_tuner')} ({backend})"
    print(f"{name}: {seconds:.2f} s, {CONFIGS / seconds:.1f} configs a second", flush=True)
    return CONFIGS / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backends", nargs="+", default=["cupy", "nvcuda"])
    backends = parser.parse_args().backends
    with tempfile.TemporaryDirectory() as scratch:
        ours = statistics.median(ktune_rate(Path(scratch, f"ktune-{i}")) for i in range(3))
        theirs = max(kernel_tuner_rate(Path(scratch, name), name) for name in backends)
    print(f"ktune's median is {ours / theirs:.1f} times Kernel Tuner's faster back end")


if __name__ == "__main__":
    main()
