"""A kernel that tunes itself. Its call is in python/native/launcher.c."""

import functools
import itertools
import os
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast, get_args

from ktune import _declarations, _native, _space
from ktune._binding import OPTIONS, Binding, check_options
from ktune._callbacks import Function
from ktune._errors import InvalidError
from ktune._frameworks import is_compiling
from ktune._lookup import Answer, Path, Value
from ktune._result import Result
from ktune._signature import Call
from ktune._variant import Mode, Variant

KernelT = TypeVar("KernelT", bound="Kernel")

_SETTINGS = ("reference", "problem", "ranges", "tuning", "max_distance", *OPTIONS)
_MAX_DISTANCE = 4

# torch.compile's graphs name a kernel by its number.
kernels: "weakref.WeakValueDictionary[int, Kernel]" = weakref.WeakValueDictionary()
_numbers = itertools.count()


def _check_keywords(keywords: Mapping[str, object]) -> None:
    known = (*_space.KEYWORDS, *_SETTINGS)
    for name in keywords:
        if name in ("source", "launch"):
            raise InvalidError(f"Kernel() writes {name!r} itself; use Kernel.from_space()")
        if name not in known:
            import difflib  # it would add to the time of every import of ktune

            close = difflib.get_close_matches(name, known, 1, cutoff=0.5)
            advice = f"did you mean {close[0]!r}?" if close else f"choose from: {', '.join(known)}"
            raise InvalidError(f"unknown keyword {name!r}; {advice}")


def _dictionary(name: str, value: Mapping[str, Any] | None) -> Mapping[str, Any]:
    if not isinstance(value, Mapping | None):
        raise InvalidError(f"{name!r} must be a dict, not {value!r}")
    return value or {}


class Kernel(_native.Launcher):
    """A CUDA kernel that is called with arrays and scalars, and tuned on them if need be.

    `source` is CUDA C++ as a string, or the path of a file as a `pathlib.Path`. `kernel` is the
    function's name with any template arguments, such as "scale<{block}, {items}>". `args` has its
    parameters as in C, with each array's length: "float y[n], const float x[n], float a, int n".
    `params` has the values to try, and `grid` and `block` are expressions of params and sizes.

    The other keywords are a space file's keys, such as `constraints`, `shared_bytes` and `rtol`,
    or those that `from_space` takes.
    """

    def __init__(
        self,
        source: Path,
        kernel: str,
        *,
        args: str,
        params: Mapping[str, Any],
        grid: str | int | Sequence[str | int],
        block: str | int | Sequence[str | int],
        db: Path | None = None,
        **keywords: Any,
    ) -> None:
        _check_keywords(keywords)
        self._make_again: Callable[[], Kernel] = functools.partial(
            type(self), source, kernel, args=args, params=params, grid=grid, block=block, db=db,
            **keywords,
        )  # fmt: skip
        settings = {name: keywords.pop(name) for name in _SETTINGS if name in keywords}
        keys = {name: value for name, value in keywords.items() if value is not None}
        keys |= {"params": params, "grid": grid, "block": block}
        declarations = _declarations.parse(args)
        problem = _dictionary("problem", settings.get("problem"))
        has_reference = settings.get("reference") is not None
        space = _space.from_source(source, kernel, declarations, problem, keys, has_reference, db)
        self._set_up(space, declarations, **settings)

    @classmethod
    def from_space(
        cls: type[KernelT],
        path: Path,
        *,
        args: str,
        reference: Function | None = None,
        problem: Mapping[str, Value] | None = None,
        ranges: Mapping[str, Sequence[int]] | None = None,
        tuning: Mode | None = None,
        max_distance: float = _MAX_DISTANCE,
        db: Path | None = None,
        **options: object,
    ) -> KernelT:
        """The kernel of a space file. `args` lists what a call passes, by the space's names.

        `reference` is called as the kernel is, and writes or returns the right outputs. `problem`
        fixes keys that no argument gives. `ranges` has the least and greatest value of sizes that
        are tuned all at once. A winner serves sizes up to `max_distance` times from its own. The
        options are `budget`, `strategy`, `timeout`, `seed`, `jobs`, `sanitize`, `objective` and
        `sustained`, as for `tune`.
        """
        settings: dict[str, Any] = {
            "reference": reference,
            "problem": problem,
            "ranges": ranges,
            "tuning": tuning,
            "max_distance": max_distance,
            **options,
        }
        self = cls.__new__(cls)
        self._make_again = functools.partial(cls.from_space, path, args=args, db=db, **settings)
        self._set_up(_space.from_file(path, db), _declarations.parse(args), **settings)
        return self

    def _set_up(
        self,
        space: _space.Space,
        declarations: list[_declarations.Declaration],
        reference: Function | None = None,
        problem: Mapping[str, Value] | None = None,
        ranges: Mapping[str, Sequence[int]] | None = None,
        tuning: Mode | None = None,
        max_distance: float = _MAX_DISTANCE,
        **options: object,
    ) -> None:
        if not isinstance(max_distance, int | float) or not max_distance >= 1:
            raise InvalidError(f"'max_distance' is a ratio of 1 or more, not {max_distance}")
        self._max_distance = min(max_distance, sys.float_info.max)  # no winner is at infinity
        problem, ranges = _dictionary("problem", problem), _dictionary("ranges", ranges)
        self._binding = Binding(space, declarations, reference, problem, ranges, options)
        self._signature = self._binding.signature
        self._variants: dict[tuple[Value, ...], Variant] = {}
        usual = cast(Mode, os.environ.get("KTUNE_TUNING") or "on")
        self.tuning = usual if tuning is None else tuning
        self._number = next(_numbers)
        kernels[self._number] = self
        super().__init__(self._signature)

    def __repr__(self) -> str:
        return (
            f"<ktune.Kernel {self.name}({', '.join(p.name for p in self._signature.parameters)})>"
        )

    def __deepcopy__(self: KernelT, memo: object) -> KernelT:
        return self  # as for a function, so that a model that holds one can be copied

    def __reduce__(self) -> tuple[object, ...]:
        return self._make_again, (), (None, {"tuning": self.tuning})

    @property
    def name(self) -> str:
        """The space's name, under which its winners are stored."""
        return self._signature.name

    @property
    def last(self) -> Answer:
        """The config that the last call launched."""
        config, match = self._last_config()
        return Answer(config or {}, match)

    @property
    def tuning(self) -> Mode:
        """What a call does if no winner serves it: "on", "off" or "background"."""
        return self._mode

    @tuning.setter
    def tuning(self, mode: Mode) -> None:
        if mode not in get_args(Mode):
            raise InvalidError(f"tuning must be 'on', 'off' or 'background', not {mode!r}")
        self._mode = mode
        for variant in list(self._variants.values()):
            variant.reconsider()

    def tune(
        self, *args: Any, baselines: Mapping[str, Function] | None = None, **options: object
    ) -> Result:
        """Tune on these arguments now, whatever is stored. The arrays are left as they are.

        `baselines` are functions like the reference, by name, to verify and time beside the winner.
        The options are those of the kernel, and `retune`.
        """
        check_options(options, "retune")
        baselines = _dictionary("baselines", baselines)
        for name, function in baselines.items():
            if not isinstance(name, str) or not name.isprintable() or not callable(function):
                raise InvalidError(
                    f"a baseline is a name and a function, not {name!r}: {function!r}"
                )
        call = Call(*self._describe(*args))
        return self._variant_of(call).tune(call, args, options, baselines)

    def wait(self) -> None:
        """Wait for the tuning that is in the background, and raise its failure if it has one."""
        for variant in list(self._variants.values()):
            variant.wait()

    def _variant_of(self, call: Call) -> Variant:
        key = (call.device, *call.keys[self._signature.open_count :])
        if key not in self._variants:  # of two threads that get here, the first one's stays
            self._variants.setdefault(key, Variant(self._binding, self._max_distance, call))
        return self._variants[key]

    def _table_for(self, args: tuple[Any, ...]) -> _native.Table:
        """The launcher asks for a new stream or variant, and where its table does not serve."""
        call = Call(*self._describe(*args))
        return self._variant_of(call).table_for(call, args, self._mode)


def _traceable_call(self: Kernel, *args: Any) -> None:
    """Launch the kernel on the arrays' GPU and current stream."""
    if is_compiling():
        from ktune import _torch

        _torch.launch(self._number, self._signature, args)
    else:
        _native.Launcher.__call__(self, *args)


_native.set_call_attribute(Kernel, _traceable_call)
