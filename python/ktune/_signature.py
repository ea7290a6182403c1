"""How a call's arguments give a space its problem and its args."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ktune import _native
from ktune._declarations import Declaration
from ktune._errors import InvalidError
from ktune._lookup import Value

NONE = -1


class Parameter(NamedTuple):
    """One of a call's parameters. python/native/signature.c reads these fields in order."""

    name: str
    type: str  # unless it has a `type_key`
    is_array: bool
    is_written: bool
    position: int  # among the plan's arguments; NONE for a size that the plan passes itself
    type_key: int  # the index of the key that its type is, or NONE
    size_key: int  # that of the key that its value or its length is, or NONE


class Signature(NamedTuple):
    """All of them, which that file reads likewise."""

    name: str
    parameters: tuple[Parameter, ...]
    keys: tuple[str, ...]  # the problem keys that a call decides
    open_count: int  # the first so many are sizes that one plan serves; the others shape the code


class Argument(NamedTuple):
    type: str
    address: int  # of an array
    value: bytes  # of a scalar
    length: int
    size: int  # in bytes


class Call(NamedTuple):
    """What the launcher found in a call's arguments."""

    device: int
    stream: int
    is_capturing: bool
    keys: tuple[Value, ...]
    arguments: tuple[Any, ...]  # the fields of an Argument; None where `position` is NONE


def is_integer(type_name: str) -> bool:
    return type_name[0] in "iu" and type_name[1:].isdigit()


def _factors(expression: str) -> list[str]:
    return sorted(re.sub(r"[\s()]", "", expression).split("*"))


def _check_against(d: Declaration, arg: Mapping[str, Any], problem: Mapping[str, Value]) -> None:
    """The plan checks these too, but only once the kernel has been tuned."""
    if d.is_array == (arg["role"] == "scalar"):
        kind = "a scalar" if d.is_array else "an array"
        raise InvalidError(f"in 'args', {d.name!r} must be {kind}")
    if d.is_array and d.role == "in" and arg["role"] != "in":
        raise InvalidError(f"in 'args', {d.name!r} is written to, so it cannot be const")
    for what, declared, own in (
        ("length", "*".join(d.axes), arg["count"]),
        ("alignment", d.align, arg["align"]),
    ):
        if declared and _factors(declared) != _factors(own or ""):
            raise InvalidError(
                f"in 'args', {d.name!r} has the {what} {declared}, but the space gives it "
                f"{own or 'none'}; the space's applies, so repeat that or leave it out"
            )
    wanted = str(problem.get(arg["type"].strip("{}"), arg["type"]))
    if "{" not in wanted and _native.type_name(d.type) != _native.type_name(wanted):
        raise InvalidError(f"in 'args', {d.name!r} is {d.type}, but the space has {wanted}")


def _find_sizes(
    declarations: list[Declaration], args: Mapping[str, Any], size_keys: set[str]
) -> dict[str, str]:
    """The key that each parameter gives: a scalar by its value, or else an array by its length."""
    sizes: dict[str, str] = {}
    for d in declarations:
        key = args[d.name]["value"] if d.name in args and d.name not in size_keys else d.name
        if not d.is_array and key in size_keys and key not in sizes.values():
            if not is_integer(_native.type_name(d.type)):
                raise InvalidError(f"an expression uses {d.name!r}, so it must be an integer")
            sizes[d.name] = key
    for d in declarations:
        if len(d.axes) == 1 and d.axes[0] in size_keys and d.axes[0] not in sizes.values():
            sizes[d.name] = d.axes[0]
    return sizes


def bind(
    declarations: list[Declaration], space: Mapping[str, Any], problem: Mapping[str, Value]
) -> tuple[Signature, dict[str, Value]]:
    """The signature for a space, as a tuner describes it; and the keys that no call decides."""
    args = {arg["name"]: arg for arg in space["args"]}
    passed = [name for name, arg in args.items() if arg["is_passed"] or arg["is_symbol"]]
    free = {key["name"]: key for key in space["keys"] if key["name"] not in problem}
    size_keys = {name for name, key in free.items() if key["match"] != "string"}
    types = {d.type for d in declarations if d.is_array} & (free.keys() - size_keys)
    sizes = _find_sizes(declarations, args, size_keys)

    open_keys = [key for key in sizes.values() if not free[key]["affects_code"]]
    keys = (*open_keys, *sorted({*types, *sizes.values()} - {*open_keys}))
    fixed = {name: key["default"] for name, key in free.items() if name not in keys}
    fixed |= problem
    if unknown := [name for name, value in fixed.items() if value is None]:
        raise InvalidError(
            f"nothing gives the key {unknown[0]!r}; put it in 'args' or in 'problem'"
        )
    declarations = [d._replace(type=str(fixed.get(d.type, d.type))) for d in declarations]

    listed = [d.name for d in declarations if d.name in passed]
    parameters = []
    for d in declarations:
        if d.name in passed:
            _check_against(d, args[d.name], fixed)
        elif d.is_array or d.name not in sizes:
            raise InvalidError(
                f"in 'args', {d.name!r} is neither a size nor one of the arguments that the space "
                f"takes, which are {', '.join(passed)}"
            )
        parameters.append(
            Parameter(
                d.name,
                "f32" if d.type in types else _native.type_name(d.type),
                d.is_array,
                is_written=d.is_array and args[d.name]["role"] != "in",
                position=listed.index(d.name) if d.name in passed else NONE,
                type_key=keys.index(d.type) if d.type in types else NONE,
                size_key=keys.index(sizes[d.name]) if d.name in sizes else NONE,
            )
        )
    if missing := [name for name in passed if name not in listed]:
        raise InvalidError(f"in 'args', {missing[0]!r} is missing")
    signature = Signature(space["name"], tuple(parameters), keys, len(open_keys))
    return signature, fixed
