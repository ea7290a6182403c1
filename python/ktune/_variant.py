"""When a call tunes, and which table it then launches from."""

import math
import threading
from collections.abc import Sequence
from typing import Any, Literal

from ktune import _native
from ktune._binding import Binding, Options, Problem
from ktune._errors import InvalidError, NoConfigError
from ktune._result import Result
from ktune._signature import Call
from ktune._tuning import Run, is_in_run

Mode = Literal["on", "off", "background"]

_OUTDATED = 0.0  # as a table's `max_distance`: the launcher asks for another at its next call
_ONCE = {"once": True}  # of the processes that meet a problem, one tunes it


class Variant:
    """A kernel on one GPU, with one value of each key that shapes its code."""

    def __init__(self, binding: Binding, max_distance: float, call: Call) -> None:
        self._binding = binding
        self._max_distance = max_distance
        self._table = binding.open_table(call)
        self._is_outdated = False
        self._tuned: set[Problem] = set()
        self._background: Run | None = None
        self._lock = threading.Lock()  # held while it is tuned, or a run is being started

    def table_for(self, call: Call, args: Sequence[Any], mode: Mode) -> _native.Table:
        if self._is_outdated:
            self._reload(call)
        is_empty = 0 in self._binding.sizes(call)
        may_tune = not (mode == "off" or call.is_capturing or is_empty or is_in_run())
        if may_tune and not self._serves(call):
            with self._lock:
                self._tune_unless_stored(call, args, mode)
        table = self._table
        takes_any_size = mode == "off" or self._is_left_to_background(mode)
        table.max_distance = math.inf if takes_any_size else self._max_distance
        if self._is_outdated or table is not self._table:  # another thread has just tuned
            table.max_distance = _OUTDATED
        return table

    def tune(self, call: Call, args: Sequence[Any], options: Options) -> Result:
        if call.is_capturing or is_in_run():
            where = "by a reference" if is_in_run() else "while its stream is capturing a graph"
            raise InvalidError(f"{self._binding.signature.name} cannot be tuned {where}")
        self._binding.check_lengths(call, self._table)
        with self._lock:
            run = self._binding.make_run(call, args, self._binding.problems(call)[0], options)
            run.complete(shows_table=False)
            self._reload(call)
        config, _, _ = self._table.lookup(self._binding.sizes(call))
        return Result(run.tuner, config or {}, run.notes)

    def wait(self) -> None:
        if run := self._background:
            run.ended.wait()
            self._background = None
            self.outdate()
            if run.failure:
                raise run.failure

    def outdate(self) -> None:
        """Have the next call read the database again."""
        self._is_outdated = True
        self._table.max_distance = _OUTDATED

    def _replace(self, table: _native.Table) -> None:
        former, self._table = self._table, table
        former.max_distance = _OUTDATED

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

    def _tune_unless_stored(self, call: Call, args: Sequence[Any], mode: Mode) -> None:
        if self._is_left_to_background(mode) or self._serves(call):  # by now, through a thread
            return
        if self._serves(call, stored := self._binding.open_table(call)):  # or another process
            self._replace(stored)
            return
        self._binding.check_lengths(call, self._table)
        for problem in self._binding.problems(call):
            if problem in self._tuned:
                continue
            run = self._binding.make_run(call, args, problem, _ONCE)
            if mode == "background":
                self._start_in_background(run, problem)
                return
            run.complete(shows_table=True)
            self._tuned.add(problem)
            self._reload(call)
            if self._serves(call):
                return
        raise NoConfigError(
            f"{self._binding.signature.name} was tuned, but its winner is not in the database. "
            "If its files have changed since the Kernel was made, make it again"
        )

    def _start_in_background(self, run: Run, problem: Problem) -> None:
        def on_end() -> None:
            if not run.failure:
                self._tuned.add(problem)
                if self._background is run:  # it holds a copy of the data
                    self._background = None
            self.outdate()

        self._background = run
        run.start_in_background(on_end)
