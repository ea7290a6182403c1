"""When a call tunes, and which table it then launches from."""

import math
import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from ktune import _native
from ktune._binding import Binding, Options, Problem
from ktune._callbacks import Function
from ktune._errors import CancelledError, Error, InvalidError, NoConfigError, TuningWarning
from ktune._result import Result
from ktune._signature import Call
from ktune._tuning import Run, is_in_run

Mode = Literal["on", "off", "background"]

_SERVES_NOTHING = 0.0  # as a table's `max_distance`: the launcher asks again at its next call
_ONCE = {"once": True}  # of the processes that meet a problem, one tunes it


class Variant:
    """A kernel on one GPU, with one value of each key that shapes its code."""

    def __init__(self, binding: Binding, max_distance: float, call: Call) -> None:
        self._binding = binding
        self._max_distance = max_distance
        self._table = binding.open_table(call)
        self._is_outdated = False
        self._tried_ranges: set[Problem] = set()
        self._background: Run | None = None
        self._lock = threading.Lock()  # held while it is tuned, or a run is being started

    def table_for(self, call: Call, args: Sequence[Any], mode: Mode) -> _native.Table:
        if self._is_outdated:
            self._reload(call)
        may_tune = not (mode == "off" or call.is_capturing or is_in_run())
        if may_tune and not self._serves(call) and self._binding.has_work(call, self._table):
            with self._lock:
                self._tune_unless_stored(call, args, mode)
        table = self._table
        takes_any_size = mode == "off" or (
            self._is_left_to_background(mode) and not self._background_rejection()
        )
        table.max_distance = math.inf if takes_any_size else self._max_distance
        if self._is_outdated or table is not self._table:  # another thread has just tuned
            table.max_distance = _SERVES_NOTHING
        return table

    def tune(
        self, call: Call, args: Sequence[Any], options: Options, baselines: Mapping[str, Function]
    ) -> Result:
        if call.is_capturing or is_in_run():
            where = "by a callback" if is_in_run() else "while its stream is capturing a graph"
            raise InvalidError(f"{self._binding.signature.name} cannot be tuned {where}")
        self._binding.check_lengths(call, self._table)
        with self._lock:
            span = None if baselines else self._binding.range_of(call)  # which has no playoff
            problem = span or self._binding.problem_of(call)
            run = self._binding.make_run(call, args, self._table, problem, options, baselines)
            try:
                run.complete(shows_table=False)
            except NoConfigError as error:
                if not self._serves(call):
                    raise
                raise NoConfigError(
                    f"{error}\nCalls still launch the earlier winner. If it is wrong, remove it "
                    f"with `tune prune {self._binding.signature.name}` and make the Kernel again"
                ) from None
            self._reload(call)
        config, _, _ = self._table.lookup(self._binding.sizes(call))
        return Result(run.tuner, config or {}, run.notes)

    def wait(self) -> None:
        if run := self._background:
            if run.is_alive():  # in the child of a fork, it never ends
                run.ended.wait()
            self._background = None
            self._outdate()
            if run.failure:
                raise run.failure

    def reconsider(self) -> None:
        """Have the next call ask whether the table serves it."""
        self._table.max_distance = _SERVES_NOTHING

    def _outdate(self) -> None:
        """Have it read the database again too."""
        self._is_outdated = True
        self.reconsider()

    def _replace(self, table: _native.Table) -> None:
        former, self._table = self._table, table
        former.max_distance = _SERVES_NOTHING

    def _reload(self, call: Call) -> None:
        self._is_outdated = False
        self._replace(self._binding.open_table(call))

    def _serves(self, call: Call, table: _native.Table | None = None) -> bool:
        _, _, distance = (table or self._table).lookup(self._binding.sizes(call))
        return distance <= self._max_distance

    def _is_left_to_background(self, mode: Mode) -> bool:
        """Whether a run is under way there, or has failed. Either way, no other is started."""
        run = self._background
        return mode == "background" and run is not None and not run.has_succeeded()

    def _background_rejection(self) -> NoConfigError | None:
        """The failure of a run there in which no config passed, not even the default."""
        failure = self._background.failure if self._background else None
        return failure if isinstance(failure, NoConfigError) else None

    def _tune_unless_stored(self, call: Call, args: Sequence[Any], mode: Mode) -> None:
        if self._is_left_to_background(mode):
            if rejection := self._background_rejection():
                raise NoConfigError(str(rejection))
            return
        if self._serves(call):  # by now, through another thread
            return
        if self._serves(call, stored := self._binding.open_table(call)):  # or another process
            self._replace(stored)
            return
        self._binding.check_lengths(call, self._table)
        span = self._binding.range_of(call)
        if span and span not in self._tried_ranges:
            self._tune_range(call, args, span, mode)
            if mode == "background" or self._serves(call):
                return
        self._tune(call, args, self._binding.problem_of(call), mode)

    def _tune_range(self, call: Call, args: Sequence[Any], span: Problem, mode: Mode) -> None:
        """A range may fail at sizes that no call has, so its failure is not the call's."""
        try:
            self._tune(call, args, span, mode)
        except CancelledError:
            raise
        except Error as error:
            message = f"its range failed, so calls are tuned at their own sizes: {error}"
            warnings.warn(f"{self._binding.signature.name}: {message}", TuningWarning, stacklevel=1)
        self._tried_ranges.add(span)

    def _tune(self, call: Call, args: Sequence[Any], problem: Problem, mode: Mode) -> None:
        run = self._binding.make_run(call, args, self._table, problem, _ONCE, {})
        if mode != "background":
            run.complete(shows_table=True)
            self._reload(call)
            return

        def on_end() -> None:
            if not run.failure and self._background is run:  # it holds a copy of the data
                self._background = None
            self._outdate()

        self._background = run
        run.start_in_background(on_end)
