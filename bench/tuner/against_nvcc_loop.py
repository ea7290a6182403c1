"""Configs a second, of ktune's nvcc back end and of a loop that calls nvcc for each config.

ktune runs as a whole process from an empty cache, and also verifies and times every config. The
loop only compiles, and only a seeded sample of the same configs. Needs a GPU and nvcc.
"""

import argparse
import csv
import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

from common import breakdown, run

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "program"
KERNEL = "rmsnorm<{block}, {width}, {unroll}, cub::BLOCK_REDUCE_{algorithm}>"

Config = dict[str, str]


def ktune_rate(folder: Path, space: Path) -> tuple[float, list[Config]]:
    """Its rate, and the configs that it tried."""
    command = ["tune", "--space", str(space), "--strategy", "exhaustive", "--json"]
    report, seconds = run(folder, *command)
    if report["compiler"] != "nvcc" or len(report["winners"]) != 1:
        raise SystemExit(f"the space must need nvcc and have one problem: {report}")
    export = ["tune", "export", report["winners"][0]["space"], "--format", "recording"]
    recording = subprocess.check_output([*export, "--db", str(folder / "KTUNE_DB")], text=True)
    configs = list(csv.DictReader(recording.splitlines()))
    if report["compiled"] < len(configs):
        raise SystemExit("some configs share their code, so the loop would do needless work")
    failed = sum(failure["count"] for failure in report["failures"].values())
    rate = len(configs) / seconds
    print(f"ktune: {len(configs)} configs ({failed} failed) in {seconds:.1f} s, {rate:.2f}/s")
    print(f"  {breakdown(report)}", flush=True)
    return rate, configs


def loop_rate(folder: Path, source: Path, kernels: list[str]) -> float:
    machine = json.loads(subprocess.check_output(["tune", "doctor", "--json"]))
    nvcc = [machine["nvcc"]["path"], "-cubin", f"-arch=sm_{machine['gpus'][0]['cc']}"]
    main = folder / "config.cu"
    began = time.monotonic()
    for kernel in kernels:
        main.write_text(f'#include "{source}"\nconst void *instance = (const void *){kernel};\n')
        subprocess.run([*nvcc, "-w", str(main), "-o", str(folder / "config.cubin")], check=True)
    seconds = time.monotonic() - began
    rate = len(kernels) / seconds
    print(f"the loop: {len(kernels)} configs in {seconds:.1f} s, {rate:.2f} a second")
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--space", type=Path, default=EXAMPLE / "rmsnorm.yaml")
    parser.add_argument("--source", type=Path, default=EXAMPLE / "rmsnorm.cu", help="its source")
    parser.add_argument("--kernel", default=KERNEL, help="its launch's kernel")
    parser.add_argument("--sample", type=int, default=12, help="how many the loop compiles")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ours, configs = ktune_rate(Path(scratch, "ktune"), arguments.space)
        sample = random.Random(0).sample(configs, arguments.sample)
        kernels = [arguments.kernel.format(**config) for config in sample]
        theirs = loop_rate(Path(scratch), arguments.source.resolve(), kernels)
    print(f"ktune tries {ours / theirs:.1f} times as many")


if __name__ == "__main__":
    main()
