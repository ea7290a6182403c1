"""Turning the buffers that the tuner passes a callback into arguments like the caller's."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ktune import _native
from ktune._declarations import Declaration
from ktune._errors import InvalidError
from ktune._frameworks import Array, Framework, Shape, framework_of
from ktune._signature import NONE, Argument, Call, Signature

Buffers = Mapping[str, tuple[int, int]]  # the address and the count of each
Sizes = Mapping[str, int]


class Buffer(NamedTuple):
    """One of the tuner's, as the caller's framework would describe it."""

    framework: Framework
    address: int
    shape: Shape
    dtype: str
    device: int


class _Layout(NamedTuple):
    """What is kept of one of the caller's arrays."""

    framework: Framework
    dtype: str  # its own, which may differ from the declared type
    width: int  # how many of its elements make one of that type
    shape: Shape
    factors: tuple[str, ...]  # of its declared length


def _declared_shape(factors: Sequence[str], sizes: Sizes, count: int) -> Shape | None:
    """The first axis takes up the rest, so only it may be an expression."""
    rest = [int(factor) if factor.isdigit() else sizes.get(factor, -1) for factor in factors[1:]]
    if -1 in rest:
        return None
    row = math.prod(rest)
    return (count // row if row else sizes.get(factors[0], 0), *rest)


def _layout_of(array: Array, d: Declaration, argument: Argument) -> _Layout:
    dtype, _, length = _native.describe("tuning", d.name, array)
    width = _native.type_width(argument.type) // _native.type_width(dtype)
    shape = tuple(getattr(array, "shape", (length,)))
    has_axis = width > 1 and shape[-1:] == (width,)
    factors = (*d.factors, str(width)) if has_axis else d.factors
    return _Layout(framework_of(array), dtype, width, shape, factors)


class Arguments:
    """The kinds and shapes of a call's arguments. It keeps none of the caller's arrays."""

    def __init__(
        self,
        signature: Signature,
        declarations: Sequence[Declaration],
        sizes: Sizes,
        call: Call,
        args: Sequence[Any],
    ) -> None:
        self.sizes = sizes
        self.device = call.device
        self.outputs = [p.name for p in signature.parameters if p.is_written]
        self._signature = signature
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
        self.framework = next(iter(self._layouts.values())).framework
        self.buffer_names = (*self._layouts, *self._zeros)

    def describe(self, name: str, buffers: Buffers, sizes: Sizes) -> Buffer | None:
        """None if the array's `when` is false."""
        address, count = buffers[name]
        if not address and count == 0 and all(sizes.values()):
            return None
        framework, dtype, width, *_ = self._layouts[name]
        shape = self._shape(name, count * width, sizes)
        return Buffer(framework, address, shape, dtype, self.device)

    def make(
        self, buffers: Buffers, sizes: Sizes, to_array: Callable[[Buffer], Array]
    ) -> dict[str, Any]:
        """Each parameter's value, in their order."""
        values = {}
        for p in self._signature.parameters:
            if p.is_array:
                buffer = self.describe(p.name, buffers, sizes)
                values[p.name] = to_array(buffer) if buffer else None
            elif p.size_key != NONE:
                values[p.name] = sizes[self._signature.keys[p.size_key]]
            else:
                values[p.name] = self._scalar(p.name, buffers)
        return values

    def _shape(self, name: str, count: int, sizes: Sizes) -> Shape:
        *_, shape, factors = self._layouts[name]
        if sizes == self.sizes and count == math.prod(shape):
            return shape
        if len(shape) < 2 or len(factors) < 2:
            return (count,)
        as_called = _declared_shape(factors, self.sizes, math.prod(shape))
        wanted = _declared_shape(factors, sizes, count)
        if not as_called or not wanted or as_called[1:] != shape[1 - len(factors) :]:
            raise InvalidError(
                f"the shape of {name!r} at other sizes is not known, since {shape} does not end "
                f"as its declaration does: {''.join(f'[{factor}]' for factor in factors)}"
            )
        return wanted

    def _scalar(self, name: str, buffers: Buffers) -> object:
        dtype, (address, _) = self._zeros.get(name), buffers.get(name, (0, 0))
        components = _native.read_scalar(dtype, address) if dtype and address else ()
        if not any(components):
            return self._scalars[name]
        if dtype in ("c64", "c128"):
            return complex(*components)
        return components if len(components) > 1 else components[0]
