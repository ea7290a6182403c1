"""A large database of made-up results: 245 problems on three GPUs, from searches of 140 trials."""

import itertools
import math
import random
import re
import sqlite3
from pathlib import Path

OPS = ["sum", "min", "max", "argmin", "argmax"]
TYPES = {"f32": 4, "f64": 8, "f16": 2, "i32": 4, "i64": 8, "u8": 1, "u32": 4}
SIZES = [2**power for power in (10, 13, 16, 20, 22, 24, 28)]
PARAMS = {
    "block": [64, 128, 256, 512, 1024],
    "finish": ["shuffle", "tail", "shared"],
    "items": [1, 2, 4, 8, 16, 32],
    "unroll": [1, 2, 4, 8],
    "waves": [1, 2, 4, 8, 16, 32],
}
DEFAULT = {"block": 128, "finish": "shared", "items": 2, "unroll": 1, "waves": 8}
GPUS = {"Large GPU": (132, 3000), "Middle GPU": (108, 1500), "Small GPU": (40, 320)}  # SMs, GB/s
TRIALS = 140

# It replaces these sections of tests/fake/scripted.yaml.
SECTIONS = {
    "name": "fleet",
    "problem": {"op": OPS, "kind": list(TYPES), "n": SIZES},
    "params": PARAMS,
    "default": DEFAULT,
    "let": {
        "fault": '"right"',
        "micros": 'items + unroll + waves + (1 if finish == "tail" else 0)',
        "shared": "8 * block",
    },
}


def line(settings: dict) -> str:
    return " ".join(f"{name}={value}" for name, value in sorted(settings.items()))


def time_us(config: dict, size: int, sms: int, gbps: int) -> float:
    block = abs(math.log2(config["block"] / (4 * sms)))
    starved = 0.9 / config["unroll"] ** 2 + 0.5 / config["waves"] ** 2 + 0.1 / config["items"]
    finish = 1 + 0.3 * PARAMS["finish"].index(config["finish"]) + 0.03 * config["items"]
    return 1.2 * finish + size / gbps / 1e3 * (1.03 + starved + 0.04 * block**2)


def search(chance: random.Random, size: int, sms: int, gbps: int) -> dict[str, float]:
    """Mostly small changes to the best so far, as a model's search makes."""
    best, times, config = DEFAULT, {}, DEFAULT
    while len(times) < TRIALS:
        noisy = time_us(config, size, sms, gbps) * chance.uniform(1, 1.02)
        if times.setdefault(line(config), noisy) < times[line(best)]:
            best = config
        changed = chance.sample(sorted(PARAMS), chance.choice([1, 2, 5]))
        config = best | {name: chance.choice(PARAMS[name]) for name in changed}
    return times


def insert(db: sqlite3.Connection, table: str, row: dict) -> int:
    marks = ", ".join("?" * len(row))
    sql = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})"
    return db.execute(sql, list(row.values())).lastrowid


def fill(path: Path) -> None:
    """Replace the results of a database that holds one real run of the space."""
    chance = random.Random(1)
    db = sqlite3.connect(path)
    db.row_factory = sqlite3.Row
    gpu, run, trial, winner = (
        dict(db.execute(f"SELECT * FROM {table}").fetchone())
        for table in ("gpus", "runs", "trials", "winners")
    )
    db.executescript("DELETE FROM trials; DELETE FROM winners; DELETE FROM runs")
    sequence = itertools.count()
    for name, (sms, gbps) in GPUS.items():
        traits = dict(setting.split("=") for setting in gpu["traits"].split())
        traits |= {"sms": sms, "bandwidth": gbps * 10**9}
        own = {"id": None, "name": name, "sms": sms, "traits": line(traits)}
        ids = {"gpu": insert(db, "gpus", gpu | own)}
        ids["run"] = insert(db, "runs", run | ids | {"id": None, "uuid": name})
        for op, kind, n in itertools.product(OPS, TYPES, SIZES):
            words = {"op": op, "kind": kind}
            problem = {"problem": line(words | {"n": n})}
            times = search(chance, n * TYPES[kind], sms, gbps)
            for config, us in times.items():
                place = {"run": ids["run"], "sequence": next(sequence)}
                insert(db, "trials", trial | problem | place | {"config": config, "time_us": us})
            best = min(times, key=times.get)
            result = {"config": best, "time_us": times[best], "default_us": times[line(DEFAULT)]}
            result |= {"words": line(words), "bytes": n * TYPES[kind]}
            insert(db, "winners", winner | ids | problem | result)
    db.commit()
    db.close()


def crowd(path: Path) -> None:
    """Share the trials out among 14 times as many problems, and mark every result."""
    parts = 14
    db = sqlite3.connect(path)
    db.row_factory = sqlite3.Row

    def resize(problem: str, more: int) -> str:
        return re.sub(r"(?<= n=)\d+", lambda n: str(int(n[0]) + more), problem)

    db.create_function("resize", 2, resize)
    db.execute("UPDATE trials SET problem = resize(problem, sequence % ?)", [parts])
    db.execute("UPDATE winners SET bits_vary = 1, is_provisional = 1")
    db.execute("UPDATE runs SET marks = 'throttled'")
    for winner in db.execute("SELECT * FROM winners").fetchall():
        for more in range(1, parts):
            insert(db, "winners", dict(winner) | {"problem": resize(winner["problem"], more)})
    db.commit()
    db.close()
