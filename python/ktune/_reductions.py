"""The built-in reductions. Each returns the same kind of array as it is given."""

import math
import operator
from collections.abc import Sequence
from typing import TypeVar, cast

from ktune import _native, _space
from ktune._binding import check_options, flags_of
from ktune._errors import ArgumentError, InvalidError
from ktune._frameworks import DTYPE_NAMES, Array, Shape, framework_of, is_compiling
from ktune._lookup import format_setting
from ktune._result import Result
from ktune._tuning import Run

ArrayT = TypeVar("ArrayT")
Dim = int | Sequence[int] | None

# A built-in operator's name; or "custom", its three expressions and its result's type.
Operator = Sequence[str]

_NUMBERS = {  # as ktune_reduction
    **{"sum": 1, "dot": 1, "min": 2, "max": 3, "argmin": 4, "argmax": 5, "min_max": 6},
    **{"mean_var": 7, "mean_sample_var": 8, "norm": 9, "logsumexp": 10},
}
_PAIRS = ("min_max", "mean_var", "mean_sample_var")
_SUM_TYPES = {"f16": "f32", "bf16": "f32", "bool": "i64", "u8": "i64", "i32": "i64"}


def result_type(op: Operator, dtype: str) -> str:
    if op[0] == "custom" and op[4]:
        return op[4]
    if op[0] in ("argmin", "argmax"):
        return "i64"
    return dtype if op[0] in ("min", "max", "min_max") else _SUM_TYPES.get(dtype, dtype)


def _axes(name: str, rank: int, dim: Dim) -> tuple[int, int]:
    """The first axis that is reduced, and the one after the last."""
    if dim is None:
        return 0, rank
    given = [operator.index(axis) for axis in (dim if isinstance(dim, Sequence) else [dim])]
    if not given or not all(-rank <= axis < rank for axis in given):
        raise ArgumentError(f"{name}: 'dim' is {dim}, but the array has {rank} axes")
    axes = sorted(axis % rank for axis in given)
    if axes != list(range(axes[0], axes[0] + len(axes))):
        raise ArgumentError(f"{name}: the axes in 'dim' must be adjacent and distinct, not {dim}")
    return axes[0], axes[-1] + 1


def _split(shape: Shape, first: int, end: int) -> tuple[int, int, int]:
    return math.prod(shape[:first]), math.prod(shape[first:end]), math.prod(shape[end:])


def result_shape(
    op: Operator, shape: Shape, offsets: Array, first: int, end: int, keepdim: bool
) -> Shape:
    kept = (1,) * (end - first) if keepdim else ()
    each = (*shape[:first], *kept, *shape[end:]) if offsets is None else (offsets.shape[0] - 1,)
    return (2, *each) if op[0] in _PAIRS else each


def launch(
    op: Operator, x: Array, y: Array, offsets: Array, first: int, end: int, keepdim: bool
) -> Array:
    name = op[0]
    dtype, device, _ = _native.describe(name, "x", x)
    framework, shape = framework_of(x), tuple(x.shape)
    results = framework.empty(
        result_shape(op, shape, offsets, first, end, keepdim), result_type(op, dtype), device
    )
    reduction: int | tuple[str, ...] = tuple(op[1:4]) if name == "custom" else _NUMBERS[name]
    if offsets is None:
        _native.reduce(name, reduction, results, x, y, *_split(shape, first, end))
    else:
        _native.reduce_segments(name, reduction, results, x, offsets)
    return framework.adopt(results)


def shape_of(name: str, role: str, array: Array) -> Shape:
    if not hasattr(array, "__dlpack__"):
        raise ArgumentError(
            f"{name}: {role!r} must be an array that supports DLPack, not {type(array)}"
        )
    return tuple(array.shape)


def _check_segments(name: str, shape: Shape, dim: Dim, offsets: Array) -> None:
    if len(shape) != 1 or dim is not None:
        raise ArgumentError(
            f"{name}: with 'offsets', 'x' must have one axis, and there is no 'dim'"
        )
    lengths = shape_of(name, "offsets", offsets)
    if len(lengths) != 1 or lengths[0] == 0:
        raise ArgumentError(
            f"{name}: 'offsets' lists the segments' starts, and then the last one's end"
        )


def _reduce(
    op: Operator, x: ArrayT, dim: Dim, keepdim: bool, offsets: Array, y: Array = None
) -> ArrayT:
    shape = shape_of(op[0], "x", x)
    if offsets is not None:
        _check_segments(op[0], shape, dim, offsets)
    first, end = _axes(op[0], len(shape), dim)
    if is_compiling():
        from ktune import _torch

        return cast(ArrayT, _torch.reduce(op, x, y, offsets, first, end, keepdim))
    return cast(ArrayT, launch(op, x, y, offsets, first, end, keepdim))


def sum(
    x: ArrayT, dim: Dim = None, *, keepdim: bool = False, offsets: ArrayT | None = None
) -> ArrayT:
    """The sum: a float32 for 16-bit floats, and an int64 for integers.

    As in every reduction, `dim` is an axis or several adjacent ones, and None stands for all.
    With `offsets`, result i is that of `x[offsets[i]:offsets[i + 1]]`.
    """
    return _reduce(["sum"], x, dim, keepdim, offsets)


def min(
    x: ArrayT, dim: Dim = None, *, keepdim: bool = False, offsets: ArrayT | None = None
) -> ArrayT:
    """The least element, or NaN if there is one."""
    return _reduce(["min"], x, dim, keepdim, offsets)


def max(
    x: ArrayT, dim: Dim = None, *, keepdim: bool = False, offsets: ArrayT | None = None
) -> ArrayT:
    """The greatest element, or NaN if there is one."""
    return _reduce(["max"], x, dim, keepdim, offsets)


def argmin(
    x: ArrayT, dim: Dim = None, *, keepdim: bool = False, offsets: ArrayT | None = None
) -> ArrayT:
    """The index of the first least element, or of the first NaN. Several axes count as one."""
    return _reduce(["argmin"], x, dim, keepdim, offsets)


def argmax(
    x: ArrayT, dim: Dim = None, *, keepdim: bool = False, offsets: ArrayT | None = None
) -> ArrayT:
    """The index of the first greatest element, or of the first NaN. Several axes count as one."""
    return _reduce(["argmax"], x, dim, keepdim, offsets)


def norm(
    x: ArrayT, dim: Dim = None, *, keepdim: bool = False, offsets: ArrayT | None = None
) -> ArrayT:
    """The L2 norm."""
    return _reduce(["norm"], x, dim, keepdim, offsets)


def logsumexp(
    x: ArrayT, dim: Dim = None, *, keepdim: bool = False, offsets: ArrayT | None = None
) -> ArrayT:
    """The logarithm of the sum of the exponentials, in one pass and without overflow."""
    return _reduce(["logsumexp"], x, dim, keepdim, offsets)


def min_max(
    x: ArrayT, dim: Dim = None, *, keepdim: bool = False, offsets: ArrayT | None = None
) -> tuple[ArrayT, ArrayT]:
    """The least element and the greatest, in one pass."""
    both: Array = _reduce(["min_max"], x, dim, keepdim, offsets)
    return both[0], both[1]


def mean_var(
    x: ArrayT,
    dim: Dim = None,
    *,
    ddof: int = 0,
    keepdim: bool = False,
    offsets: ArrayT | None = None,
) -> tuple[ArrayT, ArrayT]:
    """The mean and the variance, in one stable pass. `ddof` is 0 as in NumPy or 1 as in PyTorch."""
    if ddof not in (0, 1):
        raise ArgumentError(f"mean_var: 'ddof' must be 0 or 1, not {ddof!r}")
    both: Array = _reduce(["mean_sample_var" if ddof else "mean_var"], x, dim, keepdim, offsets)
    return both[0], both[1]


def dot(x: ArrayT, y: ArrayT, dim: Dim = None, *, keepdim: bool = False) -> ArrayT:
    """The sum of `x * y`, for two arrays of one shape and type."""
    shapes = shape_of("dot", "x", x), shape_of("dot", "y", y)
    if shapes[0] != shapes[1]:
        raise ArgumentError(f"dot: the shapes {shapes[0]} and {shapes[1]} differ")
    return _reduce(["dot"], x, dim, keepdim, None, y)


class Reduction:
    """A reduction of your own, from three expressions in CUDA C++. It is called as `sum` is.

    `map` makes a partial result of an element `x`. `combine` joins two of those, `a` and `b`, and
    must be associative and commutative. `identity` is the result of no elements. `dtype` is the
    type of all three, such as "f32" or "int64"; by default it is that of a sum.
    """

    def __init__(self, map: str, combine: str, identity: str, dtype: str | None = None) -> None:
        expressions = {"map": map, "combine": combine, "identity": identity, "dtype": dtype or ""}
        for name, text in expressions.items():
            if not isinstance(text, str):
                raise InvalidError(f"a Reduction's {name!r} must be a string, not {text!r}")
        dtype = next((name for name, long in DTYPE_NAMES.items() if long == dtype), dtype)
        self._op = ["custom", map, combine, identity, _native.type_name(dtype) if dtype else ""]

    def __call__(
        self, x: ArrayT, dim: Dim = None, *, keepdim: bool = False, offsets: ArrayT | None = None
    ) -> ArrayT:
        return _reduce(self._op, x, dim, keepdim, offsets)

    def tune(
        self, x: Array, dim: Dim = None, *, offsets: Array = None, **options: object
    ) -> Result:
        """Tune it for this type and shape, on random data. The options are those of a Kernel."""
        check_options(options, "retune")
        self(x, dim, offsets=offsets)  # which reports a bad argument or expression plainly
        dtype, device, _ = _native.describe("custom", "x", x)
        space, sizes = _problem(tuple(x.shape), dim, offsets)
        problem = sizes | {
            "type": "u8" if dtype == "bool" else dtype,
            "op": "custom(({}), ({}), ({}))".format(*self._op[1:4]),
            "result": result_type(self._op, dtype),
        }
        flags = flags_of({**options, "device": device})
        flags += [("problem", format_setting(key, value)) for key, value in problem.items()]
        run = Run(space, _space.built_in(space).open(flags), device)
        run.complete(shows_table=False)
        _native.forget_handles()
        return Result(run.tuner, {}, run.notes)


def _problem(shape: Shape, dim: Dim, offsets: Array) -> tuple[str, dict[str, object]]:
    """The space that serves such a call, and the keys of its layout."""
    if offsets is not None:
        offset_type, _, count = _native.describe("custom", "offsets", offsets)
        return "reduce_segments", {"offset_type": offset_type, "segments": count - 1, "n": shape[0]}
    outer, length, inner = _split(shape, *_axes("custom", len(shape), dim))
    if inner == 1:
        return "reduce_rows", {"rows": outer, "length": length}
    return "reduce_columns", {"outer": outer, "length": length, "inner": inner}
