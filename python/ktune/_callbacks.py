"""The tuner's callbacks for Python functions. Each returns None, or else why it failed."""

import functools
import math
from collections.abc import Callable, Mapping

from ktune import _native
from ktune._arguments import Arguments, Buffer, Buffers, Sizes
from ktune._errors import InvalidError
from ktune._frameworks import Array, framework_of

Function = Callable[..., object]


def _copy(buffer: Buffer) -> Array:
    array = buffer.framework.empty(buffer.shape, buffer.dtype, buffer.device)
    _native.copy_in(array, buffer.address)
    return buffer.framework.adopt(array)


def _view(buffer: Buffer) -> Array:
    return buffer.framework.view(buffer.address, buffer.shape, buffer.dtype, buffer.device)


class _Callback:
    """A function that is called as the kernel is, and either writes its outputs or returns them."""

    role: str

    def __init__(self, function: Function, arguments: Arguments) -> None:
        self._function = function
        self._arguments = arguments
        self.ignored: str | None = None  # an array that it returned

    def _store(
        self, values: dict[str, Array], returned: object, buffers: Buffers, sizes: Sizes
    ) -> None:
        names = self._arguments.outputs
        results = returned if isinstance(returned, tuple | list) else [returned]
        if len(results) != len(names):
            results = [None] * len(names)
        for name, result in zip(names, results, strict=True):
            buffer = self._arguments.describe(name, buffers, sizes)
            count = math.prod(buffer.shape) if buffer else 0
            is_array = hasattr(result, "__dlpack__")
            length = math.prod(getattr(result, "shape", (-1,)))
            if is_array and length != count:  # it may be a view of the part that was written
                self.ignored = f"{length} elements for {name!r}, which holds {count}"
            if buffer and count > 0:
                output = result if is_array and length == count else values[name]
                self._copy_out(name, framework_of(output).contiguous(output), buffer)

    def _copy_out(self, name: str, array: Array, buffer: Buffer) -> None:
        dtype, _, length = _native.describe(self.role, name, array)
        if (dtype, length) != (buffer.dtype, math.prod(buffer.shape)):
            raise InvalidError(
                f"{self.role} gives {length} of {dtype} for {name!r}, "
                f"which holds {math.prod(buffer.shape)} of {buffer.dtype}"
            )
        _native.copy_out(array, buffer.address)


class Reference(_Callback):
    """It works on copies, so the function may keep its arrays."""

    role = "the reference"
    failure: BaseException | None = None  # of the last call
    first_failure: BaseException | None = None  # but for those at sizes of 0 and 1

    def __call__(self, buffers: Buffers, sizes: Sizes, _is_timed: bool) -> str | None:
        arguments = self._arguments
        try:
            with arguments.framework.without_gradients():
                values = arguments.make(buffers, sizes, _copy)
                self._store(values, self._function(*values.values()), buffers, sizes)
        except BaseException as error:  # it cannot pass through the library
            self.failure = error
            if all(size > 1 or size == arguments.sizes[key] for key, size in sizes.items()):
                self.first_failure = self.first_failure or error
            return "the reference raised an exception"
        self.failure = None
        return None


class Baseline(_Callback):
    """It works on the tuner's own buffers and stream, so that it is timed as a config is."""

    role = "the baseline"

    def __init__(self, function: Function, arguments: Arguments) -> None:
        super().__init__(function, arguments)
        self._view = functools.cache(_view)  # a time between two events includes the host's

    def __call__(self, buffers: Buffers, sizes: Sizes, is_timed: bool) -> str | None:
        framework = self._arguments.framework
        try:
            with framework.without_gradients(), framework.on_thread_stream(self._arguments.device):
                values = self._arguments.make(buffers, sizes, self._view)
                returned = self._function(*values.values())
                # Without a stream, only reading a result is sure to wait for it.
                if not (is_timed and framework.current_stream):
                    self._store(values, returned, buffers, sizes)
        except BaseException as error:  # its traceback would keep the views, so it is not kept
            return f"it raised {error!r}"
        return None


class Callbacks:
    """Those of one tuning run."""

    def __init__(
        self, arguments: Arguments, reference: Function | None, baselines: Mapping[str, Function]
    ) -> None:
        self.reference = None if reference is None else Reference(reference, arguments)
        named: dict[str | None, Reference | Baseline] = {
            name: Baseline(function, arguments) for name, function in baselines.items()
        }
        if self.reference:
            named[None] = self.reference
        self.for_tuner = tuple(named.items()), arguments.buffer_names, tuple(arguments.sizes)
