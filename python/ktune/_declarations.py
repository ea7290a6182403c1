"""Parsing `args`: C parameters, in which a buffer states its length."""

import re
from typing import NamedTuple

from ktune._errors import InvalidError

_QUALIFIERS = {"const", "out", "restrict", "__restrict", "__restrict__"}
_ALIGNMENT = re.compile(r"\balignas\s*\((.*)\)")
_DECLARATION = re.compile(r"(?P<words>[\w\s*]+)(?P<axes>(\[[^\[\]]+\]\s*)*)", re.ASCII)


class Declaration(NamedTuple):
    name: str
    type: str  # as it is written
    is_array: bool
    role: str  # of an array: "in", "out" or "inout"
    axes: tuple[str, ...]  # the expressions in its brackets
    align: str | None

    @property
    def factors(self) -> tuple[str, ...]:
        """The axes, where `[m * n]` counts as `[m][n]`."""
        parts = [[part.strip() for part in axis.split("*")] for axis in self.axes]
        if all(part.isidentifier() or part.isdigit() for axis in parts for part in axis):
            return tuple(part for axis in parts for part in axis)
        return self.axes


def _split(text: str) -> list[str]:
    """At the commas outside brackets."""
    parts = [""]
    depth = 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def _parse_one(text: str) -> Declaration:
    head, bracket, tail = text.replace("std::", "").partition("[")
    tail = re.sub(r"^\s*(__)?restrict(__)?\s", "", tail)
    alignment = _ALIGNMENT.search(head)
    found = _DECLARATION.fullmatch(_ALIGNMENT.sub("", head) + bracket + tail)
    words = found["words"].replace("*", " * ").split() if found else []
    name = words.pop() if words else ""
    type_words = [word for word in words if word != "*" and word not in _QUALIFIERS]
    if (
        not found
        or not type_words
        or not name.isidentifier()
        or words.count("*") + bool(bracket) > 1
    ):
        raise InvalidError(
            f"in 'args', expected a type and a name, as in 'const float x[n]', but found {text!r}"
        )
    pointee = words[: words.index("*")] if "*" in words else words
    return Declaration(
        name,
        re.sub(r"(long|short) int$", r"\1", " ".join(type_words)),
        is_array="*" in words or bool(bracket),
        role="in" if "const" in pointee else "out" if "out" in pointee else "inout",
        axes=tuple(axis.strip() for axis in re.findall(r"\[(.+?)\]", found["axes"], re.DOTALL)),
        align=alignment[1] if alignment else None,
    )


def parse(args: str) -> list[Declaration]:
    declarations = [_parse_one(text.strip()) for text in _split(args.strip().removesuffix(","))]
    names = [declaration.name for declaration in declarations]
    for name in names:
        if names.count(name) > 1:
            raise InvalidError(f"in 'args', {name!r} is given twice")
    if not any(declaration.is_array for declaration in declarations):
        raise InvalidError("'args' needs an array, as in 'float y[n]'")
    return declarations
