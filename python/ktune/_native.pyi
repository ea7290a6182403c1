"""The extension module, from python/native."""

from collections.abc import Callable
from typing import Any, final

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
    def set_scalar(self, name: str, dtype: str, bits: int, /) -> None: ...
    def set_buffer(
        self, name: str, address: int, size: int, device: int, stream: int, /
    ) -> None: ...
    def run(
        self,
        device: int,
        listener: Callable[[int, str, str, str, float, int, float], None],
        reference: Callable[[dict[str, tuple[int, int]], dict[str, int]], bool] | None,
        buffer_names: tuple[str, ...],
        size_names: tuple[str, ...],
        /,
    ) -> None:
        """The reference gets each buffer's address and length, and each size."""

    def cancel(self) -> None: ...
    def output(self, kind: int, /) -> str: ...
    def open_table(self, device: int, query: str, /) -> Table: ...

def best(
    db: str | None, space: str, gpu: str | None, query: str, /
) -> tuple[Config | None, str, float]: ...
def default_database() -> str: ...
def type_name(spelling: str, /) -> str: ...
def set_call_attribute(cls: type, function: Callable[..., object], /) -> None: ...
def describe(callee: str, name: str, array: object, /) -> tuple[str, int, int]:
    """The array's type, GPU and length."""

def allocate(shape: tuple[int, ...], dtype: str, device: int, /) -> object:
    """A DLPack capsule."""

def copy_in(array: object, address: int, /) -> None: ...
def copy_out(array: object, address: int, /) -> None: ...
def reduce(name: str, reduction: int, result: object, x: object, /) -> None: ...
def histogram(counts: object, x: object, low: float, high: float, /) -> None: ...
