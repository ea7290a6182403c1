"""Kernels and operations as PyTorch operators. It is imported when torch.compile meets one."""

from collections.abc import Sequence
from typing import Any

import torch

from ktune import _ops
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
_library.define("reduce(Tensor x, str reduction) -> Tensor")
_library.define("histogram(Tensor x, SymInt bins, float low, float high) -> Tensor")


def _list_of(parameter: Parameter) -> int:
    if parameter.is_array:
        return _OUTPUT if parameter.is_written else _INPUT
    return _INTEGER if is_integer(parameter.type) else _REAL


def _launch(number: int, *lists: Sequence[Any]) -> None:
    kernel = kernels[number]
    values = [iter(items) for items in lists]
    kernel(*(next(values[_list_of(parameter)]) for parameter in kernel._signature.parameters))


def _fake_reduce(x: Array, reduction: str) -> Array:
    types = {name: dtype for dtype, name in DTYPE_NAMES.items()}
    dtype = types.get(str(x.dtype).removeprefix("torch."), "u8")
    return x.new_empty((), dtype=getattr(torch, DTYPE_NAMES[_ops.result_type(reduction, dtype)]))


def _fake_histogram(x: Array, bins: int, low: float, high: float) -> Array:
    return x.new_empty((bins,), dtype=torch.int64)


for _name, _real, _fake in (
    ("launch", _launch, lambda *_: None),
    ("reduce", _ops.launch_reduce, _fake_reduce),
    ("histogram", _ops.launch_histogram, _fake_histogram),
):
    _library.impl(_name, _real, "CompositeExplicitAutograd")
    torch.library.register_fake(f"ktune::{_name}", _fake, lib=_library)


def _check_gradients(callee: str, tensors: Sequence[Array]) -> None:
    """The compiled graph runs without gradients, where the call's own check would pass."""
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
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


def reduce(x: Array, reduction: str) -> Array:
    _check_gradients(reduction, [x])
    return torch.ops.ktune.reduce(x, reduction)


def histogram(x: Array, bins: int, low: float, high: float) -> Array:
    _check_gradients("histogram", [x])
    return torch.ops.ktune.histogram(x, bins, low, high)
