"""What a range table loses against tuning each size by itself.

A range is tuned from nothing. Sizes are drawn from it log-uniformly, and each is tuned into a
second database. `tune run` then times the table's answer and the size's own winner, interleaved.
A loss is negative where the table's answer is faster. Exits with 1 if any size has no result.
Needs a GPU, and `tune` on the PATH.
"""

import argparse
import json
import math
import random
import statistics
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from common import Object, attempt, breakdown, run, settings

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@dataclass
class Case:
    space: str
    problem: list[str]  # the values of --problem flags
    budget: str | None = None  # for the range
    size_budget: str | None = None  # for each drawn size


CASES = {
    "sum": Case("reduce", ["type=f32", "op=sum", "n=1..2^30"]),
    "argmax": Case("reduce", ["type=f32", "op=argmax", "n=1..2^30"]),
    # Counts of 4 bytes allow fewer than 2^32 samples.
    "histogram": Case("histogram", ["type=u8", "bins=256", f"n=1..{2**32 - 1}"]),
    "sgemm": Case(str(EXAMPLES / "sgemm/sgemm.yaml"), [], budget="180s", size_budget="4s"),
    "transpose": Case(
        str(EXAMPLES / "transpose/transpose.yaml"), ["rows=32..16384", "columns=32..16384"]
    ),
}


@dataclass
class Row:
    """One drawn size. It has either a loss or a failure."""

    problem: Object
    answer: Object | None = None
    winner: Object | None = None
    answer_us: float | None = None  # neither is timed if they are the same config
    winner_us: float | None = None
    loss: float | None = None
    failure: str | None = None


class SizeError(Exception):
    """Why a size has no loss."""


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def flag(name: str, value: str | None) -> list[str]:
    return [f"--{name}={value}"] if value else []


def draw_size(key: Object, multiple: int, rng: random.Random) -> int:
    """A log-uniform size of a key's range. A range that starts at 0 is drawn from 1."""
    step = math.lcm(key["multiple_of"], multiple)
    least, most = max(1, -(-key["range"][0] // step)), key["range"][1] // step
    if most < least:
        raise SystemExit(f"the range {key['range']} has no positive multiple of {step}")
    count = int(math.exp(rng.uniform(math.log(least), math.log(most + 1))))
    return int(min(max(count, least), most)) * step


def draw_problems(table: Object, count: int, multiple: int, seed: int) -> list[Object]:
    """Distinct problems in the table's range: `count` of them, unless the range has too few."""
    rng = random.Random(seed)
    drawn: dict[str, Object] = {}
    for _ in range(100 * count):
        problem = {
            name: draw_size(key, multiple, rng) if isinstance(key, dict) else key
            for name, key in table["problem"].items()
        }
        drawn[settings(problem)] = problem
        if len(drawn) == count:
            break
    return sorted(drawn.values(), key=lambda problem: list(problem.values()))


def stored_winners(folder: Path, table: Object, db: Path) -> dict[str, Object]:
    """The configs that won in `db` for the table's revision and GPU, by problem."""
    if not db.exists():
        return {}
    done = attempt(folder, "tune", "list", f"--db={db}", "--json")
    return {
        settings(winner["problem"]): winner["config"]
        for winner in (json.loads(done.stdout)["winners"] if done.stdout else [])
        if all(winner[field] == table[field] for field in ["space", "revision", "gpu"])
    }


def tune_sizes(
    folder: Path, case: Case, table: Object, problems: list[Object], db: Path
) -> dict[str, Object]:
    """Each problem's own winner, from one process. Those that `db` has are not tuned again."""
    winners = stored_winners(folder, table, db)
    missing = [settings(problem) for problem in problems if settings(problem) not in winners]
    if not missing:
        return winners
    say(f"tuning {len(missing)} sizes by themselves")
    listed = folder / "problems.txt"
    listed.write_text("".join(problem.replace(",", " ") + "\n" for problem in missing))
    flags = [f"--problems={listed}", f"--db={db}", "--no-gaps", *flag("budget", case.size_budget)]
    done = attempt(folder, "tune", "--space", case.space, *flags)
    if done.returncode != 0:  # some sizes may have winners all the same
        say(done.stderr)
    return stored_winners(folder, table, db)


def look_up(folder: Path, table: Object, problem: Object) -> Object:
    """The table's config for a problem. Naming the GPU keeps `tune best` from starting it."""
    query = [f"{name}={value}" for name, value in problem.items()]
    done = attempt(folder, "tune", "best", table["space"], *query, "--gpu", table["gpu"], "--json")
    if done.returncode != 0:
        raise SizeError(f"no answer: {done.stderr.strip()}")
    answer = json.loads(done.stdout)
    if answer["shipped"] or not answer["covered"]:
        raise SizeError(f"no answer from the table: the lookup's match is '{answer['match']}'")
    return dict(answer["config"])


def play_off(folder: Path, space: str, problem: Object, *configs: Object) -> list[float]:
    flags = [f"--problem={settings(problem)}", *(f"--config={settings(c)}" for c in configs)]
    # With a time limit it runs in a worker, and so takes its code from the cache.
    done = attempt(folder, "tune", "run", "--space", space, "--json", "--timeout=60s", *flags)
    runs = json.loads(done.stdout).get("runs", []) if done.stdout else []
    for timed in runs:
        if timed["outcome"] != "ok":
            raise SizeError(f"{settings(timed['config'])}: {timed['outcome']}: {timed['detail']}")
    if done.returncode != 0:
        raise SizeError(f"the playoff failed: {done.stderr.strip()}")
    return [timed["time_us"] for timed in runs]


def measure(folder: Path, space: str, table: Object, problem: Object, winner: Object | None) -> Row:
    row = Row(problem, winner=winner)
    try:
        row.answer = look_up(folder, table, problem)
        if winner is None:
            raise SizeError("tuning this size by itself gave no winner")
        if row.answer == winner:
            row.loss = 0.0
        else:
            row.answer_us, row.winner_us = play_off(folder, space, problem, row.answer, winner)
            row.loss = row.answer_us / row.winner_us - 1
    except SizeError as error:
        row.failure = str(error)
    return row


def describe(row: Row) -> str:
    if row.failure:
        return f"FAILED: {row.failure}"
    if row.answer_us is None:
        return f"{row.loss:+7.1%}  the same config"
    return f"{row.loss:+7.1%}  {row.answer_us:.2f} us against {row.winner_us:.2f} us"


def summarize(table: Object, rows: list[Row]) -> Object:
    """Print the table's losses beside the tuner's estimate, and return them for the JSON."""
    losses = [row.loss for row in rows if row.loss is not None]
    loss = {"mean": statistics.mean(losses), "worst": max(losses)} if losses else None
    estimate, failures = table["loss"], len(rows) - len(losses)
    print(f"configs: {table['configs']}; regions: {len(table['regions'])}; failures: {failures}")
    for label, figures, count in [
        ("measured", loss, len(losses)),
        ("the tuner's estimate", estimate, estimate and estimate["held_out_sizes"]),
    ]:
        words = "{mean:+.1%} on average and {worst:+.1%} at worst, at {0} sizes"
        print(f"{label}: {words.format(count, **figures) if figures else 'none'}", flush=True)
    return {"loss": loss, "failures": failures, "sizes": list(map(asdict, rows)), "table": table}


def benchmark(folder: Path, case: Case, options: argparse.Namespace) -> Object:
    """The range comes first, so that its time includes compiling. The rest shares its code."""
    flags = [*(f"--problem={text}" for text in case.problem), *flag("budget", case.budget)]
    say(f"tuning the range of {case.space}")
    report, seconds = run(folder, "tune", "--space", case.space, "--no-shipped", "--json", *flags)
    tables = [table for table in report["range_tables"] if not table["fills_gaps"]]
    if not tables:
        raise SystemExit(f"{case.space} has no range: give one, as in --problem n=1..2^20")
    print(f"tuning the range took {seconds:.1f} s ({breakdown(report)})", flush=True)

    drawn = [
        draw_problems(table, options.sizes, options.multiple_of, options.seed) for table in tables
    ]
    everything = [problem for problems in drawn for problem in problems]
    db = options.winners or folder / "winners.db"
    winners = tune_sizes(folder, case, tables[0], everything, db)
    results = []
    for table, problems in zip(tables, drawn, strict=True):
        print(f"{table['space']} on {table['gpu']}")
        width = max(len(settings(problem)) for problem in problems)
        rows = []
        for problem in problems:
            rows.append(measure(folder, case.space, table, problem, winners.get(settings(problem))))
            print(f"  {settings(problem):{width}}  {describe(rows[-1])}", flush=True)
        results.append(summarize(table, rows))
    return {"case": asdict(case), "seed": options.seed, "seconds": seconds, "ranges": results}


def choose_case(options: argparse.Namespace) -> Case:
    """A named case or a space, with the flags in place of the case's own settings."""
    case = CASES.get(options.case, Case(options.case, []))
    given = {part.partition("=")[0] for text in options.problem for part in text.split(",")}
    kept = [text for text in case.problem if text.partition("=")[0] not in given]
    return Case(
        case.space,
        kept + options.problem,
        options.budget or case.budget,
        options.size_budget or case.size_budget,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", help=f"{', '.join(CASES)}, or any space")
    parser.add_argument("--problem", action="append", default=[], help="as for tune")
    parser.add_argument("--budget", help="for the range, as in 180s")
    parser.add_argument("--size-budget", help="for each drawn size, as in 4s or 200")
    parser.add_argument("--sizes", type=int, default=40, help="how many to draw from each range")
    parser.add_argument("--multiple-of", type=int, default=1, help="draw only such sizes")
    parser.add_argument("--seed", type=int, default=0, help="of the drawn sizes")
    parser.add_argument("--winners", type=Path, help="a database of sizes' winners to reuse")
    parser.add_argument("--json", type=Path, help="a file to write the results to")
    parser.add_argument("--keep", type=Path, help="a new folder to leave the databases in")
    options = parser.parse_args()
    if min(options.sizes, options.multiple_of) < 1:
        parser.error("--sizes and --multiple-of must be at least 1")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists, but the range must be tuned from nothing")
    with tempfile.TemporaryDirectory() as scratch:
        results = benchmark(options.keep or Path(scratch), choose_case(options), options)
    if options.json:
        options.json.write_text(json.dumps(results, indent=2) + "\n")
    sys.exit(any(result["failures"] for result in results["ranges"]))


if __name__ == "__main__":
    main()
