"""How well energy repeats, and how good and how quick `tune --objective energy` is.

It cuts examples/sgemm down to about 200 configs at one size. One config is run five times, each in
a new process. Then a plain run for energy is held against one that measures every config, both
from nothing, and their winners are measured again, interleaved. Needs a GPU that nothing else
uses, and `tune` on the PATH.
"""

import argparse
import re
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from common import Object, breakdown, run, settings

SGEMM = Path(__file__).resolve().parents[2] / "examples/sgemm"
VALUES = {"bm": [32, 64, 128, 256], "bn": [32, 64, 128, 256], "bk": [8, 16, 32], "split": [1]}


def cut_down_sgemm(folder: Path, size: int) -> Path:
    text = (SGEMM / "sgemm.yaml").read_text()
    for name, values in (VALUES | {key: [size] for key in "mnk"}).items():
        text = re.sub(rf"(?m)^  {name}: .*$", f"  {name}: {values}", text)
    shutil.copy(SGEMM / "sgemm.cu", folder)
    (folder / "sgemm.yaml").write_text(text)
    return folder / "sgemm.yaml"


def measure(folder: Path, space: Path, configs: list[str]) -> list[Object]:
    flags = [f"--config={config}" for config in configs]
    report, _ = run(folder, "tune", "run", f"--space={space}", "--sustained", "--json", *flags)
    if not all(result["energy_uj"] for result in report["runs"]):
        raise SystemExit("no energy was measured; `tune run --sustained` says why")
    return list(report["runs"])


def describe(result: Object) -> str:
    return (
        f"{result['energy_uj'] / 1e3:9.3f} mJ {result['time_us']:9.2f} us "
        f"{result['power_w']:4.0f} W  {settings(result['config'])}"
    )


def tune(folder: Path, space: Path, *flags: str) -> tuple[str, float]:
    """The config that uses least energy, and the wall time that it took to find."""
    command = ["tune", f"--space={space}", "--objective=energy", "--no-shipped", "--json"]
    report, seconds = run(folder, *command, *flags)
    [winner] = report["winners"]
    with closing(sqlite3.connect(folder / "KTUNE_DB")) as db:
        [[measured]] = db.execute("SELECT count(DISTINCT config) FROM trials WHERE energy_uj")
    print(f"{folder.name}: {winner['trials']} configs timed, and the energy of {measured} measured")
    print(f"  {seconds:.1f} s ({breakdown(report)})\n  {describe(winner)}", flush=True)
    return settings(winner["config"]), seconds


def repeat(folder: Path, space: Path, config: str) -> None:
    print("five runs of one config:")
    energies = []
    for _ in range(5):
        [result] = measure(folder, space, [config])
        energies.append(result["energy_uj"])
        print(f"  {describe(result)}", flush=True)
    print(f"they agree within {max(energies) / min(energies) - 1:.1%} (the target is 3%)")


def compare(folder: Path, space: Path, config: str, seconds: float) -> None:
    best, all_seconds = tune(folder, space, "--strategy=exhaustive")
    loss = 0.0
    if config != best:
        found, least = measure(folder, space, [config, best])
        loss = found["energy_uj"] / least["energy_uj"] - 1
        print(f"both winners again:\n  {describe(found)}\n  {describe(least)}")
    print(
        f"the winner uses {loss:+.1%} against the exhaustive one (the target is 3%), "
        f"and took {seconds / all_seconds:.2f} of the time (the target is 0.20)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2048, help="of the matrices")
    parser.add_argument("--space", type=Path, help="another space, with one problem")
    parser.add_argument("--only", choices=["repeat", "compare"])
    parser.add_argument("--keep", type=Path, help="a new folder to leave the databases in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        top = options.keep or Path(scratch)
        top.mkdir(exist_ok=True)
        space = options.space or cut_down_sgemm(top, options.size)
        config, seconds = tune(top / "survey", space)
        if options.only != "compare":
            repeat(top / "survey", space, config)
        if options.only != "repeat":
            compare(top / "exhaustive", space, config, seconds)


if __name__ == "__main__":
    main()
