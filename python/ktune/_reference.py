"""Calling a Python reference for the tuner, on arrays of the caller's kind."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ktune import _native
from ktune._declarations import Declaration
from ktune._errors import InvalidError
from ktune._frameworks import Array, Framework, Shape, framework_of
from ktune._signature import NONE, Argument, Call, Signature


class _Layout(NamedTuple):
    """What is kept of one of the caller's arrays."""

    framework: Framework
    dtype: str  # its own, which may differ from the declared type
    width: int  # how many of its elements make one of that type
    shape: Shape
    factors: tuple[str, ...]  # of its declared length


def _declared_shape(factors: Sequence[str], sizes: Mapping[str, int], count: int) -> Shape | None:
    """The first axis takes up the rest, so only it may be an expression."""
    rest = [int(factor) if factor.isdigit() else sizes.get(factor, -1) for factor in factors[1:]]
    if -1 in rest:
        return None
    row = math.prod(rest)
    return (count // row if row else sizes.get(factors[0], 0), *rest)


def _layout_of(array: Array, d: Declaration, argument: Argument) -> _Layout:
    dtype, _, length = _native.describe("the reference", d.name, array)
    width = _native.type_width(argument.type) // _native.type_width(dtype)
    shape = tuple(getattr(array, "shape", (length,)))
    has_axis = width > 1 and shape[-1:] == (width,)
    factors = (*d.factors, str(width)) if has_axis else d.factors
    return _Layout(framework_of(array), dtype, width, shape, factors)


class Reference:
    """The tuner's callback. It keeps none of the caller's arrays, and works on copies."""

    def __init__(
        self,
        function: Callable[..., object],
        signature: Signature,
        declarations: Sequence[Declaration],
        sizes: Mapping[str, int],
        call: Call,
        args: Sequence[Any],
    ) -> None:
        self._function = function
        self._signature = signature
        self._device = call.device
        self._sizes = sizes
        self._scalars = {}
        self._zeros = {}  # the types of the scalars that are 0, which the audit may replace
        self._layouts = {}
        for d, arg, described in zip(declarations, args, call.arguments, strict=True):
            if d.is_array:
                self._layouts[d.name] = _layout_of(arg, d, Argument(*described))
            else:
                self._scalars[d.name] = arg
                if described and not any(Argument(*described).value):
                    self._zeros[d.name] = Argument(*described).type
        self.buffer_names = (*self._layouts, *self._zeros)
        self.size_names = tuple(self._sizes)
        self.failure: BaseException | None = None  # of the last call
        self.ignored: str | None = None  # an array that it returned
        self.first_failure: BaseException | None = None  # but for those at sizes of 0 and 1

    def __call__(self, buffers: Mapping[str, tuple[int, int]], sizes: Mapping[str, int]) -> bool:
        try:
            with next(iter(self._layouts.values())).framework.without_gradients():
                self._compute(buffers, sizes)
        except BaseException as error:  # it cannot pass through the library
            self.failure = error
            if all(size > 1 or size == self._sizes[key] for key, size in sizes.items()):
                self.first_failure = self.first_failure or error
        else:
            self.failure = None
        return self.failure is None

    def _shape(self, name: str, count: int, sizes: Mapping[str, int]) -> Shape:
        *_, shape, factors = self._layouts[name]
        if sizes == self._sizes and count == math.prod(shape):
            return shape
        if len(shape) < 2 or len(factors) < 2:
            return (count,)
        as_called = _declared_shape(factors, self._sizes, math.prod(shape))
        wanted = _declared_shape(factors, sizes, count)
        if not as_called or not wanted or as_called[1:] != shape[1 - len(factors) :]:
            raise InvalidError(
                f"the shape of {name!r} at other sizes is not known, since {shape} does not end "
                f"as its declaration does: {''.join(f'[{factor}]' for factor in factors)}"
            )
        return wanted

    def _copy_of(self, name: str, address: int, count: int, sizes: Mapping[str, int]) -> Array:
        if not address and count == 0 and all(sizes.values()):  # its `when` is false
            return None
        framework, dtype, *_ = self._layouts[name]
        array = framework.empty(self._shape(name, count, sizes), dtype, self._device)
        _native.copy_in(array, address)
        return framework.adopt(array)

    def _scalar_at(self, name: str, address: int) -> object:
        dtype = self._zeros[name]
        components = _native.read_scalar(dtype, address)
        if not any(components):
            return self._scalars[name]
        if dtype in ("c64", "c128"):
            return complex(*components)
        return components if len(components) > 1 else components[0]

    def _compute(self, buffers: Mapping[str, tuple[int, int]], sizes: Mapping[str, int]) -> None:
        signature = self._signature
        scalars = {name: self._scalar_at(name, buffers[name][0]) for name in self._zeros}
        buffers = {
            name: (buffers[name][0], buffers[name][1] * layout.width)
            for name, layout in self._layouts.items()
        }
        values = (self._scalars | scalars) | {
            name: self._copy_of(name, *buffers[name], sizes) for name in buffers
        }
        for p in signature.parameters:
            if not p.is_array and p.size_key != NONE:
                values[p.name] = sizes[signature.keys[p.size_key]]
        returned = self._function(*(values[p.name] for p in signature.parameters))

        outputs = [p.name for p in signature.parameters if p.is_written]
        results = returned if isinstance(returned, tuple | list) else [returned]
        if len(results) != len(outputs):
            results = [None] * len(outputs)
        for name, result in zip(outputs, results, strict=True):
            address, count = buffers[name]
            is_array = hasattr(result, "__dlpack__")
            length = math.prod(getattr(result, "shape", (-1,)))
            if is_array and length != count:  # it may be a view of the part that was written
                self.ignored = f"{length} elements for {name!r}, which holds {count}"
            if count > 0:
                output = result if is_array and length == count else values[name]
                self._store(name, framework_of(output).contiguous(output), address, count)

    def _store(self, name: str, array: Array, address: int, count: int) -> None:
        wanted = self._layouts[name].dtype
        dtype, _, length = _native.describe("the reference", name, array)
        if (dtype, length) != (wanted, count):
            raise InvalidError(
                f"the reference gives {length} of {dtype} for {name!r}, "
                f"which holds {count} of {wanted}"
            )
        _native.copy_out(array, address)
