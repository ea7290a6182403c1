"""Loading the built-in operations' code ahead of their first call."""

from collections.abc import Callable
from typing import ParamSpec

from ktune import _native

P = ParamSpec("P")


def preload(operation: Callable[P, object], /, *args: P.args, **keywords: P.kwargs) -> None:
    """Load what calls like `operation(*args, **keywords)` need on this stream, up to its sizes."""
    _native.set_preloading(True)
    try:
        operation(*args, **keywords)
    finally:
        _native.set_preloading(False)
