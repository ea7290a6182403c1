"""A space bound to a call's parameters: it turns a call into a table, or into a tuning run."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from ktune import _native, _signature
from ktune._arguments import Arguments
from ktune._callbacks import Callbacks, Function
from ktune._declarations import Declaration
from ktune._errors import ArgumentError, InvalidError
from ktune._lookup import Value, format_query, format_setting
from ktune._signature import NONE, Argument, Call, Signature
from ktune._space import Space
from ktune._tuning import Run

Options = Mapping[str, object]
Problem = tuple[str, ...]  # a setting for each key, as `tune --problem` takes it

OPTIONS = ("budget", "strategy", "timeout", "seed", "jobs", "sanitize", "objective", "sustained")


def check_options(options: Options, *others: str) -> None:
    if unknown := [name for name in options if name not in (*OPTIONS, *others)]:
        raise InvalidError(
            f"unknown option {unknown[0]!r}; choose from: {', '.join((*OPTIONS, *others))}"
        )


def flags_of(options: Options) -> list[tuple[str, str | None]]:
    """As ktune_tuner_set() takes them."""
    flags: list[tuple[str, str | None]] = []
    for name, value in options.items():
        if name == "timeout" and isinstance(value, int | float):
            value = f"{value}s"
        if value is not None and value is not False:
            flags.append((name, None if value is True else str(value)))
    return flags


def _range(key: str, ends: Sequence[int], signature: Signature) -> range:
    if key not in signature.keys[: signature.open_count]:
        raise InvalidError(f"{key!r} cannot have a range: it is no size, or it shapes the code")
    match ends:
        case (int(least), int(greatest)):
            sizes = range(least, greatest + 1)
        case (int(least), int(greatest), int(step)) if step > 0:
            sizes = range(least + -least % step, greatest + 1, step)
        case _:
            sizes = range(0)
    if not sizes or sizes[0] < 0:
        raise InvalidError(
            f"the range of {key!r} must be (least, greatest[, multiple_of]), with a size in it"
        )
    return sizes


class Binding:
    def __init__(
        self,
        space: Space,
        declarations: list[Declaration],
        reference: Function | None,
        problem: Mapping[str, Value],
        ranges: Mapping[str, Sequence[int]],
        options: Options,
    ) -> None:
        check_options(options)
        self._declarations = declarations
        self._reference = reference
        self._options = options
        self._loaded = space.open(flags_of(options))  # it never runs
        description = space.describe(self._loaded)
        self._space = space
        self._revision = description["revision"]
        self.signature, self._fixed = _signature.bind(declarations, description, problem)
        self._inputs = {arg["name"] for arg in description["args"] if arg["role"] != "out"}
        self._ranges = {key: _range(key, ends, self.signature) for key, ends in ranges.items()}

    def sizes(self, call: Call) -> tuple[int, ...]:
        """Those that a table looks up."""
        return cast(tuple[int, ...], call.keys[: self.signature.open_count])

    def _keys(self, call: Call) -> dict[str, Value]:
        return self._fixed | dict(zip(self.signature.keys, call.keys, strict=True))

    def open_table(self, call: Call) -> _native.Table:
        open_keys = self.signature.keys[: self.signature.open_count]
        chosen = {key: value for key, value in self._keys(call).items() if key not in open_keys}
        query = [*(f"{key}=?" for key in open_keys), format_query(chosen)]
        if objective := self._options.get("objective"):
            query.append(f"ktune.objective={objective}")
        return self._loaded.open_table(call.device, " ".join(query))

    def problem_of(self, call: Call) -> Problem:
        return tuple(format_setting(key, value) for key, value in self._keys(call).items())

    def range_of(self, call: Call) -> Problem | None:
        """The same with the declared ranges, if they hold the call's sizes."""
        keys = self._keys(call)
        if not self._ranges or any(keys[key] not in sizes for key, sizes in self._ranges.items()):
            return None
        spans = {key: f"{key}={r[0]}..{r[-1]}:{r.step}" for key, r in self._ranges.items()}
        return tuple(spans.get(key) or format_setting(key, value) for key, value in keys.items())

    def _lengths(self, call: Call, table: _native.Table) -> dict[str, int]:
        """What each array must have. Empty if no config is known yet that is legal for the call."""
        sizes = self.sizes(call)
        if table.lookup(sizes)[1] == "none":
            return {}
        names = [parameter.name for parameter in self.signature.parameters if parameter.is_array]
        return {name: table.length(name, sizes) for name in names}

    def has_work(self, call: Call, table: _native.Table) -> bool:
        """False if all its inputs are empty, or all its outputs."""
        lengths = self._lengths(call, table)
        arrays = [parameter for parameter in self.signature.parameters if parameter.name in lengths]
        inputs = [lengths[array.name] for array in arrays if not array.is_written]
        outputs = [lengths[array.name] for array in arrays if array.is_written]
        return all(any(group) for group in (inputs, outputs) if group)

    def check_lengths(self, call: Call, table: _native.Table) -> None:
        """The launch checks them too, but only after the tuning."""
        lengths = self._lengths(call, table)
        for parameter, described in zip(self.signature.parameters, call.arguments, strict=True):
            if parameter.name not in lengths:
                continue
            length, needed = Argument(*described).length, lengths[parameter.name]
            if length < needed:
                raise ArgumentError(
                    f"{self.signature.name}: {parameter.name!r} has {length} elements, "
                    f"but must have {needed}"
                )

    def make_run(
        self,
        call: Call,
        args: Sequence[Any],
        table: _native.Table,
        problem: Problem,
        options: Options,
        baselines: Mapping[str, Function],
    ) -> Run:
        """It has its own copy of the data, so the caller's arrays may change afterwards."""
        flags = flags_of({**self._options, **options, "device": call.device})
        tuner = self._space.open(flags + [("problem", setting) for setting in problem])
        if self._space.describe(tuner)["revision"] != self._revision:
            raise InvalidError(
                f"the files of {self.signature.name} have changed since the Kernel was made; "
                "make it again"
            )
        # A kernel may work on the start of a long array. A range's other sizes may need the rest.
        lengths = self._lengths(call, table) if problem == self.problem_of(call) else {}
        for parameter, described in zip(self.signature.parameters, call.arguments, strict=True):
            if parameter.position == NONE or parameter.name not in self._inputs:
                continue
            _, address, value, length, size = Argument(*described)
            if parameter.is_array:
                size = size // max(length, 1) * lengths.get(parameter.name, length)
                tuner.set_buffer(parameter.name, address, size, call.device, call.stream)
            else:
                tuner.set_scalar(parameter.name, value)
        sizes = {key: value for key, value in self._keys(call).items() if type(value) is int}
        arguments = Arguments(self.signature, self._declarations, sizes, call, args)
        return Run(
            self.signature.name,
            tuner,
            call.device,
            Callbacks(arguments, self._reference, baselines),
        )
