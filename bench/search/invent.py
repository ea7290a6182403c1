#!/usr/bin/env python3
"""Write recordings of invented kernels on invented GPUs, to judge a search on unfamiliar shapes.

No time here was measured. Each kernel is a formula with a difficulty of its own.
"""

import argparse
import csv
import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

Row = tuple[dict[str, int], float]  # a config and its time, which is infinite for a failure
Kernel = Callable[[random.Random], Iterator[Row]]  # it draws its GPU's traits from the generator

GPUS = 3
JITTER = 0.005


def cross(**params: Iterable[int]) -> Iterator[dict[str, int]]:
    for values in itertools.product(*params.values()):
        yield dict(zip(params, values, strict=True))


def doubling(first: int, last: int) -> list[int]:
    return [first << i for i in range((last // first).bit_length())]


def stream(gpu: random.Random) -> Iterator[Row]:
    """A reduction: wide plateaus, and params that often have no effect."""
    loads = 2 ** gpu.randrange(16, 23)
    sms = gpu.choice([80, 108, 132])
    finish_costs = [gpu.uniform(0.01, 0.08) for _ in range(3)]
    for c in cross(
        block=doubling(64, 1024),
        unroll=doubling(1, 8),
        finish=range(3),
        pad=range(2),
        items=doubling(1, 32),
        waves=doubling(1, 32),
    ):
        if c["unroll"] <= c["items"]:
            grid = min(math.ceil(loads / (c["block"] * c["items"])), sms * c["waves"])
            resident = min(grid, sms * min(32, 2048 // c["block"]))
            rounds = math.ceil(loads / (grid * c["block"] * c["unroll"]))
            latency = 0.6 * rounds * math.ceil(grid / resident)
            finish = finish_costs[c["finish"]] * math.log2(c["block"]) * (1 - 0.1 * c["pad"])
            yield c, 3 + math.hypot(loads / 2e5, latency) + finish + grid / 1500


def stencil(gpu: random.Random) -> Iterator[Row]:
    """Tiles: products of params matter, with cliffs in occupancy and many failures."""
    memory = gpu.choice([48, 64, 100]) * 1024
    halo_cost = gpu.uniform(0.5, 2)
    saturation = gpu.choice([512, 768, 1024])
    for c in cross(
        x=[8, 16, *range(32, 257, 32)],
        y=doubling(1, 32),
        tile_x=range(1, 7),
        tile_y=range(1, 7),
        steps=range(1, 9),
        staged=range(2),
    ):
        threads = c["x"] * c["y"]
        if not 32 <= threads <= 1024:
            continue
        width, height = c["x"] * c["tile_x"], c["y"] * c["tile_y"]
        cells = (width + 2 * c["steps"]) * (height + 2 * c["steps"])
        registers = 24 + 4 * c["tile_x"] * c["tile_y"]
        shared = cells * 4 * (1 + c["staged"])
        blocks = min(16, memory // shared, 65536 // (registers * threads))
        traffic = (3 - c["staged"]) / c["steps"] * (1 + 8 / c["x"])
        work = 0.3 + 0.4 / c["tile_y"] + 0.05 * math.gcd(c["tile_x"], 4)
        time = (traffic + work) * (cells / (width * height)) ** halo_cost
        yield c, time * math.hypot(1, saturation / (blocks * threads)) if blocks else math.inf


def switches(gpu: random.Random) -> Iterator[Row]:
    """Compiler switches that interact in threes, and a param whose order means nothing."""
    kernel = random.Random(1)
    names = [f"s{i}" for i in range(11)]
    groups = [kernel.sample([*names, "layout"], 3) for _ in range(12)]
    effects = [
        {
            values: (kernel.gauss(0, 0.15) + gpu.gauss(0, 0.08)) * 0.85**i
            for values in itertools.product(range(6), repeat=3)
        }
        for i in range(len(groups))
    ]
    for c in cross(layout=range(6), **{name: range(2) for name in names}):
        parts = (
            effect[tuple(c[name] for name in group)]
            for effect, group in zip(effects, groups, strict=True)
        )
        yield c, math.exp(sum(parts))


def valley(gpu: random.Random) -> Iterator[Row]:
    """Few params with many values: a curved valley whose floor is a sawtooth."""
    product = gpu.uniform(150, 500)
    depth = gpu.uniform(3, 9)
    sms = gpu.choice([80, 108, 132])
    for c in cross(rows=range(1, 65), columns=range(1, 49), depth=range(1, 13)):
        waves = math.ceil(700 / c["rows"]) * math.ceil(500 / c["columns"]) / sms
        wall = math.log(c["rows"] * c["columns"] / product) ** 2
        floor = 0.1 * math.log(c["rows"] / c["columns"]) ** 2 + math.log(c["depth"] / depth) ** 2
        yield c, (1 + wall + floor) * math.ceil(waves) / waves


def write(path: Path, kernel: Kernel) -> None:
    generator = random.Random(path.name)
    rows = list(kernel(generator))
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*rows[0][0], "time_ms"])
        for config, time in rows:
            jittered = f"{time * generator.gauss(1, JITTER):.6g}" if math.isfinite(time) else ""
            writer.writerow([*config.values(), jittered])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for kernel in (stream, stencil, switches, valley):
        for gpu in range(GPUS):
            write(folder / f"{kernel.__name__}.invented{gpu}.csv", kernel)


if __name__ == "__main__":
    main()
