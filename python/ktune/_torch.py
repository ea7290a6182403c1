"""Kernels and operations as PyTorch operators. It is imported when torch.compile meets one."""

from collections.abc import Sequence
from typing import Any

import torch

from ktune import _histograms, _reductions
from ktune._errors import ArgumentError
from ktune._frameworks import DTYPE_NAMES, Array
from ktune._kernel import kernels
from ktune._signature import Parameter, Signature, is_integer

_OUTPUT, _INPUT, _INTEGER, _REAL = range(4)  # the lists that the operator takes

_library = torch.library.Library("ktune", "DEF")  # type: ignore[no-untyped-call, unused-ignore]
_library.define(
    "launch(int kernel, Tensor(a!)[] outputs, Tensor[] inputs, "
    "SymInt[] integers, Scalar[] reals) -> ()"
)
_library.define(
    "reduce(str[] op, Tensor x, Tensor? y, Tensor? offsets, int first, int end, "
    "bool keepdim) -> Tensor"
)
_library.define(
    "histogram(str name, Tensor[] samples, Tensor? weights, SymInt[] counts, float[] ends, "
    "Tensor[] edges, bool closed, bool by_row) -> Tensor"
)


def _list_of(parameter: Parameter) -> int:
    if parameter.is_array:
        return _OUTPUT if parameter.is_written else _INPUT
    return _INTEGER if is_integer(parameter.type) else _REAL


def _launch(number: int, *lists: Sequence[Any]) -> None:
    kernel = kernels[number]
    values = [iter(items) for items in lists]
    kernel(*(next(values[_list_of(parameter)]) for parameter in kernel._signature.parameters))


def _fake_reduce(op: Sequence[str], x: Array, y: Array, *layout: Any) -> Array:
    types = {name: dtype for dtype, name in DTYPE_NAMES.items()}
    dtype = _reductions.result_type(op, types.get(str(x.dtype).removeprefix("torch."), "u8"))
    shape = _reductions.result_shape(op, tuple(x.shape), *layout)
    return x.new_empty(shape, dtype=getattr(torch, DTYPE_NAMES[dtype]))


def _fake_histogram(
    name: str, samples: Sequence[Array], weights: Array, counts: Sequence[int], *rest: Any
) -> Array:
    shape = _histograms.result_shape(tuple(samples[0].shape), counts, by_row=rest[-1])
    return samples[0].new_empty(shape, dtype=torch.int64 if weights is None else torch.float64)


for _name, _real, _fake in (
    ("launch", _launch, lambda *_: None),
    ("reduce", _reductions.launch, _fake_reduce),
    ("histogram", _histograms.launch, _fake_histogram),
):
    _library.impl(_name, _real, "CompositeExplicitAutograd")
    torch.library.register_fake(f"ktune::{_name}", _fake, lib=_library)


def _check_gradients(callee: str, tensors: Sequence[Array]) -> None:
    """The compiled graph runs without gradients, where the call's own check would pass."""
    if torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in tensors):
        raise ArgumentError(
            f"{callee}: a tensor requires a gradient, which a kernel does not record; call it "
            "under torch.no_grad(), or in a torch.autograd.Function"
        )


def launch(number: int, signature: Signature, args: Sequence[Any]) -> None:
    if len(args) != len(signature.parameters):
        raise ArgumentError(
            f"{signature.name} takes {len(signature.parameters)} arguments, "
            f"but {len(args)} are given"
        )
    lists: list[list[Any]] = [[], [], [], []]
    for parameter, arg in zip(signature.parameters, args, strict=True):
        lists[_list_of(parameter)].append(arg)
    _check_gradients(signature.name, lists[_OUTPUT] + lists[_INPUT])
    torch.ops.ktune.launch(number, *lists)


def reduce(op: Sequence[str], x: Array, y: Array, *layout: Any) -> Array:
    _check_gradients(op[0], [x, y])
    return torch.ops.ktune.reduce(op, x, y, *layout)


def histogram(name: str, samples: Sequence[Array], weights: Array, *bins: Any) -> Array:
    _check_gradients(name, [*samples, weights])
    return torch.ops.ktune.histogram(name, samples, weights, *bins)


def doubles(values: Sequence[float], beside: Array) -> Array:
    return torch.tensor(values, dtype=torch.float64, device=beside.device)
