"""How long a plain `tune --space` takes, and how good its winners are.

Several runs, each from nothing and with its own seed, are held against one exhaustive run. All
their winners are timed again, interleaved, by `tune run`. Needs a GPU, and `tune` on the PATH.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from common import Object, breakdown, run, settings


def tune(folder: Path, space: str, label: str, *flags: str) -> list[Object]:
    report, seconds = run(folder, "tune", "--space", space, "--no-shipped", "--json", *flags)
    trials = sum(winner["trials"] for winner in report["winners"])
    print(f"{label}: {seconds:.1f} s, {trials} trials ({breakdown(report)})", flush=True)
    return list(report["winners"])


def time_again(folder: Path, space: str, winners: list[Object]) -> list[float]:
    """The times of these winners of one problem. Those that are one config get one time."""
    configs = [settings(winner["config"]) for winner in winners]
    distinct = list(dict.fromkeys(configs))
    flags = [f"--problem={settings(winners[0]['problem'])}", *(f"--config={c}" for c in distinct)]
    report, _ = run(folder, "tune", "run", "--space", space, "--json", *flags)
    return [report["runs"][distinct.index(config)]["time_us"] for config in configs]


def compare(folder: Path, space: str, exhaustive: list[Object], runs: list[list[Object]]) -> None:
    losses: list[float] = []
    gaps: list[float] = []
    for winners in zip(exhaustive, *runs, strict=True):
        best, *times = time_again(folder, space, list(winners))
        losses += [time / best - 1 for time in times]
        gaps.append(max(times) / min(times) - 1)
        row = " ".join(f"{time / best - 1:+6.1%}" for time in times)
        print(f"  {settings(winners[0]['problem']):32} {best:8.2f} us  {row}", flush=True)
    print(
        f"behind the exhaustive winners by {statistics.mean(losses):.1%} on average and "
        f"{max(losses):.1%} at worst; the runs' winners differ by at most {max(gaps):.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("space")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a new folder to leave the databases in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        top = options.keep or Path(scratch)
        top.mkdir(exist_ok=True)
        runs = [
            tune(top / f"auto-{seed}", options.space, f"seed {seed}", f"--seed={seed}")
            for seed in range(options.runs)
        ]
        tune(top / "auto-0", options.space, "seed 0 again")
        exhaustive = tune(top / "exhaustive", options.space, "exhaustive", "--strategy=exhaustive")
        compare(top / "exhaustive", options.space, exhaustive, runs)


if __name__ == "__main__":
    main()
