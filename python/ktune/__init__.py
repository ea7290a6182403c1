"""Tune CUDA kernels on an application's own arrays, and launch the winners."""

from ktune._errors import (
    ArgumentError,
    CancelledError,
    CompileError,
    CudaError,
    DatabaseError,
    Error,
    InvalidError,
    NoCompilerError,
    NoConfigError,
    NoGpuError,
    NotFoundError,
    OutOfMemoryError,
    TuningWarning,
    UnsupportedError,
)
from ktune._kernel import Kernel
from ktune._lookup import Answer, best
from ktune._native import version as __version__
from ktune._ops import argmax, argmin, histogram, max, min, sum
from ktune._result import Result

__all__ = [
    "Answer",
    "ArgumentError",
    "CancelledError",
    "CompileError",
    "CudaError",
    "DatabaseError",
    "Error",
    "InvalidError",
    "Kernel",
    "NoCompilerError",
    "NoConfigError",
    "NoGpuError",
    "NotFoundError",
    "OutOfMemoryError",
    "Result",
    "TuningWarning",
    "UnsupportedError",
    "__version__",
    "argmax",
    "argmin",
    "best",
    "histogram",
    "max",
    "min",
    "sum",
]
