"""A kernel's space: a file, or one that is written from the arguments of `Kernel`."""

import json
import os
import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ktune import _native, _program
from ktune._declarations import Declaration
from ktune._errors import InvalidError
from ktune._lookup import Path, Value
from ktune._result import SPACE

_STEP_KEYS = ("grid", "block", "shared_bytes", "cluster", "pdl", "cooperative")
_TOLERANCE_KEYS = ("rtol", "atol")
_DESCRIPTOR_KEYS = {"tensor_maps": "tensor_map", "textures": "texture"}
_EXPRESSION_KEYS = (
    *(*_STEP_KEYS, *_TOLERANCE_KEYS, *_DESCRIPTOR_KEYS),
    *("constraints", "let", "bytes", "flops"),
)
KEYWORDS = (
    *_EXPRESSION_KEYS,
    *("name", "default", "options", "macros", "compiler", "cache", "call_pattern", "verify"),
)


class Space(NamedTuple):
    path: str
    files: Mapping[str, str]  # those that are in memory, by their paths
    db: str

    def open(self, options: Iterable[tuple[str, str | None]] = ()) -> _native.Tuner:
        tuner = _native.Tuner()
        for path, text in self.files.items():
            tuner.set_file(path, text)
        tuner.set("space", self.path)
        tuner.set("helper", _program.PATH)
        tuner.set("db", self.db)
        for name, value in options:
            tuner.set(name, value)
        return tuner

    def describe(self, tuner: _native.Tuner) -> dict[str, Any]:
        """Load it. The user never sees a space that was written here, so an error names a key."""
        try:
            return json.loads(tuner.output(SPACE))  # type: ignore[no-any-return]
        except InvalidError as error:
            place = re.match(rf"{re.escape(self.path)}:(\d+):\d+: ", str(error))
            if not place or self.path not in self.files:
                raise
            key = self.files[self.path].split("\n")[int(place[1]) - 1].partition(":")[0].strip('"')
            problem = str(error)[place.end() :]
            raise InvalidError(f"{os.path.basename(self.path)}: in {key!r}, {problem}") from None


def _database(path: Path | None) -> str:
    """It is fixed now, so that a kernel's tables and its tuning keep to the same file."""
    return os.path.abspath(_native.default_database() if path is None else path)


def from_file(path: Path, db: Path | None) -> Space:
    return Space(os.path.abspath(path), {}, _database(db))


def _texts(value: object) -> list[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def _names(expressions: object) -> set[str]:
    """Those in the expressions, but for the contents of strings and the fields of `gpu`."""
    code = [re.sub(r"([\"']).*?\1", "", text) for text in _texts(expressions)]
    return set(re.findall(r"(?<![\w.])[^\W\d]\w*", " ".join(code)))


def _names_in_code(kernel: str, keys: Mapping[str, Any]) -> set[str]:
    """The names whose values reach the compiler."""
    holes = [re.findall(r"\{(.*?)\}", text) for text in _texts([kernel, keys.get("options")])]
    names = _names([holes, keys.get("macros")])
    lets = dict(keys.get("let", {}))
    while used := names & lets.keys():
        names |= _names([lets.pop(name) for name in used])
    return names


def _is_builtin(type_name: str) -> bool:
    try:
        _native.type_name(type_name)
    except InvalidError:
        return False
    return True


def _problem_keys(
    declarations: list[Declaration], in_code: set[str], used: set[str], defined: set[str]
) -> dict[str, object]:
    """Each has a value only so that the space is complete. A call gives the real ones."""
    keys: dict[str, object] = {}
    for d in declarations:
        if d.is_array and d.type in in_code and not _is_builtin(d.type) and d.type not in defined:
            keys[d.type] = ["f32"]
        if not d.is_array and d.name in used | in_code:
            keys[d.name] = {"values": [1], "match": "exact"} if d.name in in_code else [1]
    for d in declarations:
        if len(d.axes) == 1 and d.axes[0].isidentifier() and d.axes[0] not in defined | keys.keys():
            keys[d.axes[0]] = {"values": [1], "match": "exact"} if d.axes[0] in in_code else [1]
    return keys


def _arg(d: Declaration, keys: Mapping[str, object]) -> dict[str, object]:
    arg: dict[str, object] = {"type": f"{{{d.type}}}" if d.type in keys else d.type}
    if not d.is_array and d.name in keys:
        return arg | {"value": d.name}
    if not d.is_array:
        return arg | {"value": 1, "role": "in"}  # tuning takes the call's value instead
    if not d.axes:
        raise InvalidError(f"in 'args', {d.name!r} needs a length, as in '{d.type} {d.name}[n]'")
    count = d.axes[0] if len(d.axes) == 1 else " * ".join(f"({axis})" for axis in d.axes)
    return arg | {"count": count, "role": d.role} | ({"align": d.align} if d.align else {})


def _descriptors(declarations: list[Declaration], keys: dict[str, Any]) -> dict[str, object]:
    """The args that the kernel takes in place of arrays, by those arrays. It takes their keys."""
    arrays = {d.name: d for d in declarations if d.is_array}
    descriptors: dict[str, object] = {}
    for key, kind in _DESCRIPTOR_KEYS.items():
        for name, fields in keys.pop(key, {}).items():
            if name not in arrays:
                raise InvalidError(f"in {key!r}, {name!r} is none of the arrays in 'args'")
            if name in descriptors:
                raise InvalidError(f"{name!r} has two descriptors; use Kernel.from_space()")
            if not isinstance(fields, Mapping):
                raise InvalidError(f"in {key!r}, {name!r} needs a dict, not {fields!r}")
            descriptors[name] = {kind: name, "shape": arrays[name].factors, **fields}
    return descriptors


def _to_json(value: Any) -> object:
    """For what the json module does not know: ranges, sets, paths and NumPy's values."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, set | frozenset):
        return sorted(value)  # in the same order in every process
    if isinstance(value, Iterable):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise InvalidError(f"a space cannot hold {value!r}; write an expression as a string")


def _document(
    kernel: str, declarations: list[Declaration], problem: Mapping[str, Value], keys: dict[str, Any]
) -> dict[str, object]:
    for key in ("params", "let", "verify", *_DESCRIPTOR_KEYS):
        if not isinstance(keys.get(key, {}), Mapping):
            raise InvalidError(f"{key!r} must be a dict, not {keys[key]!r}")
    conditions = [p.get("when") for p in keys["params"].values() if isinstance(p, Mapping)]
    used = _names([[keys.get(key) for key in _EXPRESSION_KEYS], conditions])
    used |= _names([[d.axes, d.align] for d in declarations])
    defined = {*keys["params"], *keys.get("let", ()), *problem}
    problem_keys = _problem_keys(declarations, _names_in_code(kernel, keys), used, defined)
    problem_keys |= {
        name: {"values": [v], "match": "exact"} if type(v) is int else [v]
        for name, v in problem.items()
    }

    step = {key: keys.pop(key) for key in _STEP_KEYS if key in keys}
    verify = keys.pop("verify", {}) | {key: keys.pop(key) for key in _TOLERANCE_KEYS if key in keys}
    args: dict[str, object] = {d.name: _arg(d, problem_keys) for d in declarations}
    descriptors = _descriptors(declarations, keys)
    passed = [f"{name}__descriptor" if name in descriptors else name for name in args]
    sections = {
        "problem": problem_keys,
        "args": args | {f"{name}__descriptor": arg for name, arg in descriptors.items()},
        "launch": {"kernel": kernel, "args": passed, **step},
        "verify": verify,
    }
    return keys | {key: section for key, section in sections.items() if section}


def from_source(
    source: Path,
    kernel: str,
    declarations: list[Declaration],
    problem: Mapping[str, Value],
    keys: Mapping[str, Any],
    has_reference: bool,
    db: Path | None,
) -> Space:
    """`keys` has a space file's top-level keys, and those of its one step and of its tolerance."""
    function = re.search(r"(\w+)\s*(<.*)?$", kernel, re.DOTALL)
    name = keys.get("name", function[1] if function else "kernel")
    if not isinstance(source, str):
        source_path, files = os.path.abspath(source), {}
    elif re.fullmatch(r"[^\s{};]+\.\w+", source):
        raise InvalidError(f"a string is CUDA code; to name a file, pass pathlib.Path({source!r})")
    else:
        source_path = os.path.abspath(f"{name}.cu")
        files = {source_path: source}
    folder, file_name = os.path.split(source_path)
    document = _document(kernel, declarations, problem, {**keys})
    document |= {"name": name, "source": file_name}
    encode = json.JSONEncoder(default=_to_json, ensure_ascii=False).encode

    # A revision covers `let`, but none of these. An edit of them must make the next call tune.
    search = [has_reference, *map(document.get, ("params", "constraints", "default", "verify"))]
    document["let"] = {**keys.get("let", {}), "ktune_search": zlib.crc32(encode(search).encode())}

    path = os.path.join(folder, f"Kernel({name})")
    files[path] = "\n".join(f"{encode(key)}: {encode(value)}" for key, value in document.items())
    return Space(path, files, _database(db))


def built_in(name: str) -> Space:
    """One of those that the package carries."""
    folder = os.path.join(os.path.dirname(__file__), "share", "ktune", "spaces")
    return from_file(os.path.join(folder, f"{name}.yaml"), None)
