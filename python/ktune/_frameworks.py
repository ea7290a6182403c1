"""What differs between the libraries whose arrays ktune takes. It imports none of them itself."""

import contextlib
import functools
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ktune import _native
from ktune._errors import UnsupportedError

Array = Any
Shape = tuple[int, ...]

_CUDA, _CUDA_MANAGED = 2, 13  # DLPack's kinds of device
_LEGACY_STREAM, _THREAD_STREAM, _NO_STREAM = 1, 2, -1  # as `__dlpack__` takes them

DTYPE_NAMES = {
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "bool": "bool",
    "c64": "complex64",
    "c128": "complex128",
}


class _Memory:
    """A DLPack capsule of ktune's own, which one framework may take over."""

    def __init__(self, capsule: object, device: int) -> None:
        self._capsule = capsule
        self._device = device

    def __dlpack__(self, **_: object) -> object:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self._device


class Framework:
    """Any library that speaks DLPack. Its kernels run on the default stream, and are waited for.

    python/native/arrays.c reads the attributes once for each type of array. It needs `export` and
    the stream's two only if the type lacks DLPack's C exchange API.
    """

    export: Callable[[Array], object]  # gives the capsule
    current_stream: Callable[[int], object] | None = None  # of a GPU
    stream_attribute: str | None = None  # the handle's, in what `current_stream` gives
    is_grad_enabled: Callable[[], bool] | None = None  # its arrays are PyTorch's tensors
    mark_written: Callable[[tuple[Array, ...]], object] | None = None
    requires_grad: object = None  # the descriptor of that attribute of a tensor

    def __init__(self, module: Any) -> None:
        self.module = module
        self.export = self._export

    def _export(self, array: Array) -> object:
        is_cuda = array.__dlpack_device__()[0] in (_CUDA, _CUDA_MANAGED)
        stream = _LEGACY_STREAM if is_cuda else None
        try:
            return array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # it predates DLPack 1.0
            return array.__dlpack__(stream=stream)

    def empty(self, shape: Shape, dtype: str, device: int) -> Array:
        """Memory for ktune to fill, which `adopt` then makes an array of this framework."""
        return _Memory(_native.allocate(shape, dtype, device), device)

    def adopt(self, filled: Array) -> Array:
        return self._from_dlpack(filled)

    def view(self, address: int, shape: Shape, dtype: str, device: int) -> Array:
        """An array of memory that stays its owner's."""
        return self._from_dlpack(_Memory(_native.view(shape, dtype, device, address), device))

    def _from_dlpack(self, memory: _Memory) -> Array:
        if not hasattr(self.module, "from_dlpack"):
            raise UnsupportedError("the array's library has no from_dlpack() to make one like it")
        return self.module.from_dlpack(memory)

    @contextlib.contextmanager
    def on_thread_stream(self, device: int) -> Iterator[None]:
        """Have the library's work take its turn on the thread's default stream."""
        _native.synchronize(device)
        yield
        _native.synchronize(device)

    def contiguous(self, array: Array) -> Array:
        return array

    def without_gradients(self) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()


class _CuPy(Framework):
    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self.export = operator.methodcaller("__dlpack__", stream=_NO_STREAM)
        self.current_stream = module.cuda.get_current_stream
        self.stream_attribute = "ptr"

    def empty(self, shape: Shape, dtype: str, device: int) -> Array:
        with self.module.cuda.Device(device):
            return self.module.empty(shape, DTYPE_NAMES[dtype])

    def adopt(self, filled: Array) -> Array:
        return filled

    def contiguous(self, array: Array) -> Array:
        return self.module.ascontiguousarray(array)

    @contextlib.contextmanager
    def on_thread_stream(self, device: int) -> Iterator[None]:
        with self.module.cuda.Device(device), self.module.cuda.Stream.ptds:
            yield


class _PyTorch(Framework):
    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self.current_stream = module.cuda.current_stream
        self.stream_attribute = "cuda_stream"
        self.is_grad_enabled = module.is_grad_enabled
        self.requires_grad = module.Tensor.requires_grad
        # The public function is Python. Where the exchange API is, the one that it calls is known.
        is_recent = hasattr(module.Tensor, "__dlpack_c_exchange_api__")
        self.mark_written = module._C._increment_version if is_recent else self._mark_written

    def _export(self, array: Array) -> object:
        return self.module.utils.dlpack.to_dlpack(array.detach())

    def _mark_written(self, tensors: tuple[Array, ...]) -> None:
        for tensor in tensors:
            if not tensor.is_inference():
                self.module.autograd.graph.increment_version(tensor)

    def empty(self, shape: Shape, dtype: str, device: int) -> Array:
        return self.module.empty(
            shape, dtype=getattr(self.module, DTYPE_NAMES[dtype]), device=device
        )

    def adopt(self, filled: Array) -> Array:
        return filled

    def contiguous(self, array: Array) -> Array:
        return array.resolve_neg().resolve_conj().contiguous()

    @contextlib.contextmanager
    def on_thread_stream(self, device: int) -> Iterator[None]:
        with self.module.cuda.stream(self.module.cuda.ExternalStream(_THREAD_STREAM, device)):
            yield

    def without_gradients(self) -> contextlib.AbstractContextManager[object]:
        return self.module.no_grad()  # type: ignore[no-any-return]


_KNOWN = (("torch", "Tensor", _PyTorch), ("cupy", "ndarray", _CuPy))


@functools.cache
def _make(kind: type[Framework], module: Any) -> Framework:
    return kind(module)


def framework_of(array: Array) -> Framework:
    for name, array_type, kind in _KNOWN:
        module = sys.modules.get(name)
        if module and isinstance(array, getattr(module, array_type)):
            return _make(kind, module)
    if hasattr(array, "__array_namespace__"):
        return _make(Framework, array.__array_namespace__())
    return _make(Framework, sys.modules.get(type(array).__module__.partition(".")[0]))


def is_compiling() -> bool:
    """Whether torch.compile is tracing the caller."""
    compiler = sys.modules.get("torch.compiler")
    return compiler is not None and hasattr(compiler, "is_compiling") and compiler.is_compiling()
