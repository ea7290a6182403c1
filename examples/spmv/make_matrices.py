"""Write the matrices of spmv.yaml, their vectors and the expected products into data/."""

from pathlib import Path

import numpy as np


def stencil(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Nine neighbours on a square grid that wraps around: short rows, all alike."""
    y, x = np.divmod(np.arange(side * side), side)
    steps = (-1, 0, 1)
    columns = [(y + dy) % side * side + (x + dx) % side for dy in steps for dx in steps]
    return np.full(side * side, 9), np.stack(columns, axis=1).ravel()


def graph(rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Random edges: rows of very different lengths."""
    lengths = np.minimum(rng.lognormal(3.5, 1, rows).astype(int), 256)
    return lengths, rng.integers(0, rows, lengths.sum())


def save(folder: Path, lengths: np.ndarray, columns: np.ndarray, rng: np.random.Generator) -> None:
    """Give the entries values, and save the matrix in both formats."""
    rows = len(lengths)
    starts = np.concatenate([[0], np.cumsum(lengths)])
    row = np.repeat(np.arange(rows), lengths)
    values = rng.uniform(-1, 1, len(columns)).astype(np.float32)
    x = rng.uniform(-1, 1, rows).astype(np.float32)
    terms = values.astype(np.float64) * x[columns]

    ell_columns = np.zeros((lengths.max(), rows), np.int32)
    ell_values = np.zeros((lengths.max(), rows), np.float32)
    rank = np.arange(len(columns)) - starts[row]
    ell_columns[rank, row] = columns
    ell_values[rank, row] = values

    arrays = {
        "starts": starts.astype(np.int32),
        "columns": columns.astype(np.int32),
        "values": values,
        "ell_columns": ell_columns,
        "ell_values": ell_values,
        "x": x,
        "y": np.bincount(row, terms, rows),
        "magnitude": np.bincount(row, np.abs(terms), rows),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def main() -> None:
    data = Path(__file__).parent / "data"
    rng = np.random.default_rng(1)
    save(data / "stencil", *stencil(512), rng)
    save(data / "graph", *graph(16384, rng), rng)


if __name__ == "__main__":
    main()
