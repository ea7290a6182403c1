"""One run of the tuning library. It has a thread of its own, so the caller can be interrupted."""

import atexit
import collections
import threading
import warnings
from collections.abc import Callable

from ktune import _native
from ktune._callbacks import Callbacks
from ktune._errors import CancelledError, Error, NoConfigError, TuningWarning
from ktune._progress import Progress, open_bar
from ktune._result import DETAILS, TABLE

_DIAGNOSTIC, _NOTE, _PROGRESS, _WARNING = 0, 1, 3, 5  # as ktune_event_kind
_POLL_S = 0.1

# Two runs on one GPU would disturb each other's times.
_turns: dict[int, threading.Lock] = collections.defaultdict(threading.Lock)


class Run(threading.Thread):
    def __init__(
        self,
        name: str,
        tuner: _native.Tuner,
        device: int,
        callbacks: Callbacks | None = None,
    ) -> None:
        super().__init__(name=name, daemon=True)
        self.tuner = tuner
        self.notes: list[str] = []
        self.failure: Error | None = None
        self.ended = threading.Event()  # an interrupted join() would take the thread for dead
        self._device = device
        self._turn = _turns[device]
        self._callbacks = callbacks
        self._reference = callbacks.reference if callbacks else None
        self._on_end: Callable[[], None] | None = None
        self._progress = Progress()
        self._warnings: list[str] = []
        self._is_cancelled = False

    def _listen(
        self,
        kind: int,
        message: str,
        task: str,
        stage: str,
        share: float,
        tried: int,
        best_us: float,
    ) -> None:
        if kind == _PROGRESS:
            self._progress = Progress(task, stage, share, tried, best_us)
        elif kind == _NOTE:
            self.notes.append(message)
        elif kind in (_DIAGNOSTIC, _WARNING):
            self._warnings.append(message)

    def _run_in_turn(self) -> None:
        callbacks = self._callbacks.for_tuner if self._callbacks else ((), (), ())
        while not self._turn.acquire(timeout=_POLL_S):
            if self._is_cancelled:
                raise CancelledError("tuning was cancelled")
        try:
            self.tuner.run(self._device, self._listen, *callbacks)
        finally:
            self._turn.release()

    def _output(self, kind: int) -> str:
        try:
            return self.tuner.output(kind)
        except Error:  # the run failed before it had results
            return ""

    def _explain(self, error: Error) -> Error:
        cause = self._reference.failure if self._reference else None
        if isinstance(error, NoConfigError):
            details = self._output(DETAILS).rstrip()
            if self._reference and self._reference.ignored:
                details += f"\nThe reference's result was ignored: it has {self._reference.ignored}"
            return NoConfigError(f"{self.name}: {error}\n{details}")
        explained = type(error)(f"{self.name}: {error}" + (f": {cause!r}" if cause else ""))
        explained.__cause__ = cause
        return explained

    def run(self) -> None:
        try:
            self._run_in_turn()
        except Error as error:
            self.failure = self._explain(error)
        else:
            if self._reference and (failure := self._reference.first_failure):
                self._warnings.append(
                    f"the winner is not checked at sizes where the reference raised {failure!r}"
                )
        finally:
            self._callbacks = self._reference = None
            self.ended.set()
        if self._on_end:
            self._on_end()
            if self.failure and not self._is_cancelled:
                self._warnings.append(f"tuning failed in the background: {self.failure}")
            self._warn()

    def has_succeeded(self) -> bool:
        return self.ended.is_set() and not self.failure

    def cancel(self) -> None:
        self._is_cancelled = True
        self.tuner.cancel()

    def start_in_background(self, on_end: Callable[[], None]) -> None:
        self._on_end = on_end
        self.start()

    def _warn(self) -> None:
        while self._warnings:
            warnings.warn(f"{self.name}: {self._warnings.pop(0)}", TuningWarning, stacklevel=1)

    def complete(self, shows_table: bool) -> None:
        """Run to the end, with a progress bar. An interruption cancels the run."""
        bar = open_bar()
        try:
            self.start()
            while not self.ended.wait(_POLL_S):
                bar.show(self.name, self._progress)
        except BaseException:
            self.cancel()
            self.ended.wait(5 * _POLL_S)  # a reference that is running may take longer
            bar.close("")
            raise
        bar.close(self._output(TABLE) if shows_table and not self.failure else "")
        self._warn()
        if self.failure:
            raise self.failure


def is_in_run() -> bool:
    """Whether the caller is a reference or a baseline."""
    return isinstance(threading.current_thread(), Run)


@atexit.register
def _cancel_all() -> None:
    runs = [thread for thread in threading.enumerate() if isinstance(thread, Run)]
    for run in runs:
        run.cancel()
    for run in runs:
        run.ended.wait()
