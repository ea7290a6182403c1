#!/usr/bin/env python3
"""Check ktune's T1, T4 and cache files against the real Kernel Tuner and the public schemas.

Needs no GPU, but `pip install kernel_tuner jsonschema`. SAMPLES is a folder with
schema/t1-input-schema.json and schema/t4-results-schema.json, and with any number of files in t1/,
t4/ and cache/. docs/other-tuners.md says where they are published.
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jsonschema
import kernel_tuner
from kernel_tuner.file_utils import store_output_file

Json = dict[str, Any]
Finding = tuple[str, Any, Any]  # what was compared, ktune's answer, and the other side's

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/t1/smooth.json"

# The legal configs of the published files.
KNOWN_COUNTS = {
    "convolution_milo": 4362,
    "gemm_milo": 116928,
    "pnpoly": 4092,
    "CoulombSum3d": 210,
    "TRIAD-CAFF": 4320,
}


def load(path: Path) -> Json:
    return json.loads(path.read_text())


def legal_configs(t1: Json) -> Iterator[Json]:
    """By Python's own evaluation, as the format defines it. So give it only files you trust."""
    space = t1["ConfigurationSpace"]
    params = {p["Name"]: eval(str(p["Values"])) for p in space["TuningParameters"]}
    conditions = [compile(c["Expression"], "T1", "eval") for c in space.get("Conditions", [])]
    for values in itertools.product(*params.values()):
        config = dict(zip(params, values, strict=True))
        if all(eval(condition, {}, config) for condition in conditions):
            yield config


def only(names: Json, result: Json) -> Json:
    return {name: result[name] for name in names}


class Checker:
    def __init__(self, program: Path, samples: Path, scratch: Path) -> None:
        self.program = program
        self.samples = samples
        self.scratch = scratch
        self.numbers = itertools.count()

    def fresh(self, suffix: str) -> Path:
        return self.scratch / f"{next(self.numbers)}{suffix}"

    def tune(self, *arguments: str | Path) -> Json:
        done = subprocess.run([self.program, *arguments, "--json"], capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"tune {' '.join(map(str, arguments))}: {done.stderr}")
        return json.loads(done.stdout)

    def winner(self, db: Path) -> Json:
        (winner,) = self.tune("list", "--db", db)["winners"]
        return winner["config"]

    def imported(self, path: Path) -> Path:
        db = self.fresh(".db")
        self.tune("import", path, "--db", db, "--gpu", "some GPU")
        return db

    def export(self, db: Path, kind: str) -> Path:
        path = self.fresh(".json")
        self.tune("export", "--db", db, "--format", kind, "-o", path)
        return path

    def schema_faults(self, path: Path, schema: str) -> list[str]:
        validator = jsonschema.Draft202012Validator(load(self.samples / "schema" / schema))
        return [fault.message for fault in validator.iter_errors(load(path))]

    def check_count(self, path: Path) -> Iterator[Finding]:
        count = self.tune("check", "--space", path)["configs"]
        yield "legal configs, as Python counts", count, sum(1 for _ in legal_configs(load(path)))
        if path.stem in KNOWN_COUNTS:
            yield "legal configs, as published", count, KNOWN_COUNTS[path.stem]

    def check_t4(self, db: Path) -> Iterator[Finding]:
        t4 = self.export(db, "t4")
        yield "T4 schema faults", self.schema_faults(t4, "t4-results-schema.json"), []

    def check_results(self, path: Path) -> Iterator[Finding]:
        """Through ktune and on to Kernel Tuner, which may try just what the file has."""
        db = self.imported(path)
        exported = self.export(db, "kernel-tuner")
        cache = load(exported)
        params = cache["tune_params"]

        def is_cached(config: Json) -> bool:
            return ",".join(str(config[name]) for name in params) in cache["cache"]

        results, environment = kernel_tuner.tune_kernel(
            cache["kernel_name"],
            f"__global__ void {cache['kernel_name']}() {{}}",
            tuple(cache.get("problem_size", [1])),
            [],
            params,
            restrictions=is_cached if len(params) > 1 else None,
            lang="CUDA",
            cache=str(exported),
            simulation_mode=True,
            quiet=True,
        )
        original = load(path)
        entries = original.get("cache") or original["results"]
        yield "configs that Kernel Tuner simulated", len(entries), len(results)
        yield "its best", self.winner(db), only(params, environment["best_config"])
        yield from self.check_t4(db)

    def made_up_recording(self, configs: list[Json]) -> Path:
        path = self.fresh(".csv")
        times = random.Random(1)
        rows = [",".join([*configs[0], "time_ms"])]
        for i, config in enumerate(configs):
            time = "" if i % 7 == 3 else str(times.uniform(1, 2))
            rows.append(",".join([*map(str, config.values()), time]))
        path.write_text("\n".join(rows) + "\n")
        return path

    def check_example(self, path: Path) -> Iterator[Finding]:
        """Both tuners read the one T1 file, and each reads what the other wrote."""
        configs = list(legal_configs(load(path)))
        db = self.fresh(".db")
        replay = ("--replay", self.made_up_recording(configs), "--gpu", "some GPU")
        self.tune("--space", path, *replay, "--strategy", "exhaustive", "--db", db)
        results, environment = kernel_tuner.tune_kernel_T1(
            path,
            self.export(db, "kernel-tuner"),
            simulation_mode=True,
            output_T4=False,
            device=0,
            strategy="brute_force",
        )
        yield "T1 schema faults", self.schema_faults(path, "t1-input-schema.json"), []
        yield "configs that Kernel Tuner simulated", len(configs), len(results)
        yield "its best", self.winner(db), only(configs[0], environment["best_config"])
        yield from self.check_t4(db)

        theirs = self.fresh(".json")
        store_output_file(str(theirs), results, configs[0])
        yield "the best of its T4 file", self.winner(self.imported(theirs)), self.winner(db)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path, metavar="SAMPLES")
    parser.add_argument("--tune", type=Path, default=Path("tune"), help="the program to check")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="kernel_tuner")
    print(f"Kernel Tuner {version('kernel_tuner')}")

    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        checker = Checker(arguments.tune, arguments.samples, Path(scratch))
        jobs = [(checker.check_example, EXAMPLE), (checker.check_count, EXAMPLE)]
        for folder in ("t1", "cache", "t4"):
            check = checker.check_count if folder == "t1" else checker.check_results
            jobs += [(check, path) for path in sorted(arguments.samples.glob(f"{folder}/*.json"))]
        for check, path in jobs:
            for subject, ours, theirs in check(path):
                failures += ours != theirs
                verdict = "ok" if ours == theirs else f"FAILED, against {theirs}"
                print(f"{path.name}: {subject}: {ours}: {verdict}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
