"""The exceptions, one for each kind of ktune_status that a caller may act on."""


class Error(Exception):
    """The base of ktune's exceptions."""


class InvalidError(Error, ValueError):
    """A bad space, option or query."""


class ArgumentError(InvalidError, TypeError):
    """A call's arguments do not fit the kernel. Nothing has been queued."""


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out, on the host or on the GPU."""


class NotFoundError(Error, LookupError):
    """There is no such file, space or revision."""


class DatabaseError(Error):
    """The database or another file is locked, damaged, too new or not accessible."""


class NoGpuError(Error):
    """There is no driver, or no GPU that can be used."""


class NoCompilerError(Error):
    """Code must be compiled, but no compiler suits the GPU and the driver."""


class CompileError(Error):
    """The compiler rejected the kernel."""


class CudaError(Error):
    """A call of the CUDA driver failed."""


class NoConfigError(Error):
    """No config is legal for the problem, or none passed in tuning."""


class UnsupportedError(Error):
    """A valid request that this version cannot serve."""


class CancelledError(Error):
    """Tuning was stopped before it had a winner."""


class TuningWarning(UserWarning):
    """Something that may make a result less trustworthy, such as a busy GPU."""


_BY_STATUS: dict[int, type[Error]] = {
    1: InvalidError,
    2: OutOfMemoryError,
    3: NotFoundError,
    4: DatabaseError,
    5: DatabaseError,
    6: DatabaseError,
    7: DatabaseError,
    8: NoGpuError,
    9: NoCompilerError,
    10: CompileError,
    11: CudaError,
    12: NoConfigError,
    13: UnsupportedError,
    14: CancelledError,
}


def from_status(status: int, message: bytes) -> Error:
    return _BY_STATUS.get(status, Error)(message.decode(errors="replace"))
