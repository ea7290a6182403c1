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
from ktune._histograms import bincount, histogram, histogram2d
from ktune._kernel import Kernel
from ktune._lookup import Answer, best
from ktune._native import version as __version__
from ktune._preload import preload
from ktune._reductions import (
    Reduction,
    argmax,
    argmin,
    dot,
    logsumexp,
    max,
    mean_var,
    min,
    min_max,
    norm,
    sum,
)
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
    "Reduction",
    "Result",
    "TuningWarning",
    "UnsupportedError",
    "__version__",
    "argmax",
    "argmin",
    "best",
    "bincount",
    "dot",
    "histogram",
    "histogram2d",
    "logsumexp",
    "max",
    "mean_var",
    "min",
    "min_max",
    "norm",
    "preload",
    "sum",
]
