"""A progress bar, in a terminal or in a notebook. Anywhere else, nothing is shown."""

import os
import sys
from typing import NamedTuple

_WIDTH = 20


class Progress(NamedTuple):
    task: str = ""
    stage: str = "starting"
    share: float = 0
    tried: int = 0
    best_us: float = 0

    def __str__(self) -> str:
        best = f", best {self.best_us:.2f} us" if self.best_us else ""
        return f"{self.share:4.0%} {self.stage}" + (
            f": {self.tried} configs{best}" if self.tried else ""
        )


class Bar:
    def show(self, title: str, progress: Progress) -> None:
        pass

    def close(self, summary: str) -> None:
        """Replace the bar with a text, which may be empty."""


class _TerminalBar(Bar):
    def show(self, title: str, progress: Progress) -> None:
        filled = "#" * round(progress.share * _WIDTH)
        line = f"{title} {progress.task} [{filled:.<{_WIDTH}}] {progress}"
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        self._replace("".join(c if c.isprintable() else "?" for c in line[: columns - 1]))

    def close(self, summary: str) -> None:
        self._replace(summary)

    def _replace(self, text: str) -> None:
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


class _NotebookBar(Bar):
    def __init__(self) -> None:
        display = sys.modules["IPython.display"].display
        self._handle = display({"text/plain": ""}, raw=True, display_id=True)

    def show(self, title: str, progress: Progress) -> None:
        from html import escape

        label, state = escape(f"{title} {progress.task}"), escape(str(progress))
        markup = f'{label} <progress value="{progress.share:.3f}"></progress> {state}'
        self._handle.update({"text/html": markup}, raw=True)

    def close(self, summary: str) -> None:
        self._handle.update({"text/plain": summary}, raw=True)


def open_bar() -> Bar:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return _NotebookBar()
    is_terminal = sys.stderr and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return _TerminalBar() if is_terminal else Bar()
