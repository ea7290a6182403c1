"""Looking up a stored winner."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from ktune import _native
from ktune._errors import InvalidError

Value = int | float | bool | str
Config = dict[str, Value]
Path = str | os.PathLike[str]


class Answer(NamedTuple):
    """A config, and where it comes from: "exact", "nearest", "similar-gpu" or "default".

    If no config is legal, `config` is empty and `match` is "none".
    """

    config: Config
    match: str


def format_setting(name: str, value: object) -> str:
    """`name=value`, as a query spells it."""
    if not name.replace(".", "_").isidentifier():
        raise InvalidError(f"{name!r} cannot be the name of a key")
    if isinstance(value, bool):
        return f"{name}={str(value).lower()}"
    if isinstance(value, str):
        escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        return f'{name}="{escaped}"'
    return f"{name}={value}"


def format_query(problem: Mapping[str, object]) -> str:
    return " ".join(format_setting(name, value) for name, value in problem.items())


def best(
    space: str, /, *, gpu: str | None = None, db: Path | None = None, **problem: Value
) -> Answer:
    """The best known config of a space for a problem, as `tune best` gives it.

    `gpu` is a model's name or an architecture such as "sm_86", and then no GPU is needed. By
    default it is the current one.
    """
    path = None if db is None else os.fspath(db)
    config, match, _ = _native.best(path, space, gpu, format_query(problem))
    return Answer(config or {}, match)
