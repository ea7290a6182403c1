"""The extension module, from python/native."""

from collections.abc import Callable
from typing import Any, final

from ktune._arguments import Buffers, Sizes
from ktune._lookup import Config
from ktune._signature import Signature

version: str

class Launcher:
    def __init__(self, signature: Signature, /) -> None: ...
    def __call__(self, *args: Any) -> None: ...
    def _describe(self, *args: Any) -> tuple[Any, ...]:
        """The fields of a Call."""

    def _last_config(self) -> tuple[Config | None, str]: ...

@final
class Table:
    max_distance: float
    def length(self, name: str, sizes: tuple[int, ...], /) -> int: ...
    def lookup(self, sizes: tuple[int, ...], /) -> tuple[Config | None, str, float]:
        """The config, the match and the distance."""

@final
class Tuner:
    def set(self, name: str, value: str | None, /) -> None: ...
    def set_file(self, path: str, text: str, /) -> None: ...
    def set_scalar(self, name: str, value: bytes, /) -> None: ...
    def set_buffer(
        self, name: str, address: int, size: int, device: int, stream: int, /
    ) -> None: ...
    def run(
        self,
        device: int,
        listener: Callable[[int, str, str, str, float, int, float], None],
        callbacks: tuple[tuple[str | None, Callable[[Buffers, Sizes, bool], str | None]], ...],
        buffer_names: tuple[str, ...],
        size_names: tuple[str, ...],
        /,
    ) -> None:
        """Each callback comes after a baseline's name, or after None if it is the reference."""

    def cancel(self) -> None: ...
    def output(self, kind: int, /) -> str: ...
    def open_table(self, device: int, query: str, /) -> Table: ...

def best(
    db: str | None, space: str, gpu: str | None, query: str, /
) -> tuple[Config | None, str, float]: ...
def default_database() -> str: ...
def read_scalar(dtype: str, address: int, /) -> tuple[float, ...]: ...
def type_name(spelling: str, /) -> str: ...
def type_width(spelling: str, /) -> int: ...
def set_call_attribute(cls: type, function: Callable[..., object], /) -> None: ...
def describe(callee: str, name: str, array: object, /) -> tuple[str, int, int]:
    """The array's type, GPU and length."""

def allocate(shape: tuple[int, ...], dtype: str, device: int, /) -> object:
    """A DLPack capsule."""

def view(shape: tuple[int, ...], dtype: str, device: int, address: int, /) -> object:
    """A DLPack capsule of memory that is there already."""

def synchronize(device: int, /) -> None: ...
def copy_in(array: object, address: int, /) -> None: ...
def copy_out(array: object, address: int, /) -> None: ...

# A reduction is a ktune_reduction's number, or three expressions.
def reduce(
    name: str,
    reduction: int | tuple[str, ...],
    results: object,
    x: object,
    y: object,
    outer: int,
    length: int,
    inner: int,
    /,
) -> None: ...
def reduce_segments(
    name: str, reduction: int | tuple[str, ...], results: object, x: object, offsets: object, /
) -> None: ...
def histogram(
    name: str,
    counts: object,
    axes: tuple[tuple[object, ...], ...],
    weights: object,
    rows: int,
    length: int,
    is_closed: bool,
    are_indices: bool,
    /,
) -> None:
    """An axis has its samples, its count of bins, their two ends, and their edges or None."""

def upload(name: str, array: object, contents: bytes, /) -> None: ...
def set_preloading(is_on: bool, /) -> None: ...
def forget_handles() -> None: ...
