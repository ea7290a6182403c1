"""Calling the library that cub.cu builds."""

import ctypes
from typing import Any

import torch

OPERATORS = ("sum", "max", "argmax")


class Cub:
    def __init__(self, path: str) -> None:
        self._library = ctypes.CDLL(path)
        self._storage = torch.empty(1 << 28, dtype=torch.uint8, device="cuda")

    def _call(self, name: str, results: Any, *arguments: Any) -> Any:
        words = (self._storage, self._storage.numel(), results, *arguments)
        status = self._library[name](
            *(ctypes.c_int64(w if isinstance(w, int) else w.data_ptr()) for w in words)
        )
        if status != 0:
            raise RuntimeError(f"{name} gave the CUDA error {status}")
        return results

    def rows(self, op: str, x: Any) -> Any:
        dtype = {"sum": torch.float32, "max": x.dtype, "argmax": torch.int32}[op]
        results = x.new_empty((len(x), 2 if op == "argmax" else 1), dtype=dtype)
        self._call("cub_rows", results, x, x.element_size(), OPERATORS.index(op), *x.shape)
        return results[:, 0]

    def segments(self, x: Any, offsets: Any) -> Any:
        count = len(offsets) - 1
        return self._call("cub_segments", x.new_empty(count), x, offsets, count)

    def bincount(self, x: Any, bins: int) -> Any:
        return self._call("cub_bincount", x.new_empty(bins), x, bins, len(x))

    def edges(self, x: Any, edges: Any) -> Any:
        counts = x.new_empty(len(edges) - 1, dtype=torch.int32)
        return self._call("cub_edges", counts, x, edges, len(counts), len(x))
