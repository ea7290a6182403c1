"""What `Kernel.tune` found."""

import json
from collections.abc import Sequence
from typing import Any

from ktune import _native
from ktune._lookup import Config

SPACE, TABLE, DETAILS, SUMMARY, TRIALS, REPORT = 0, 1, 2, 3, 4, 6  # as ktune_output


def _flatten(trial: dict[str, Any]) -> dict[str, Any]:
    """A key or a param that is named like a field, as `spread` may be, gets an underscore."""
    settings = trial.pop("problem") | trial.pop("config")
    return {name + "_" * (name in trial): value for name, value in settings.items()} | trial


class Result:
    """It prints as a table, and a notebook shows its report."""

    config: Config
    """The winner. After a range, it is the config for the sizes of the call."""

    time_us: float | None
    """The winner's time. None after a range."""

    baselines: dict[str, dict[str, Any]]
    """For each baseline's name: its `outcome`, `time_us`, `event_timed` and more."""

    trials: list[dict[str, Any]]
    """For each trial: its keys and params, `outcome`, `time_us`, `detail` and more."""

    summary: dict[str, Any]
    """What `tune --json` prints."""

    details: str
    """The failures, where the time went, and notes on how the run was set up."""

    report: str
    """The HTML page that `tune report` makes."""

    def __init__(self, tuner: _native.Tuner, config: Config, notes: Sequence[str]) -> None:
        self.summary = json.loads(tuner.output(SUMMARY))
        winners = self.summary["winners"]
        self.config = winners[0]["config"] if winners else config
        self.time_us = winners[0]["time_us"] if winners else None
        self.baselines = {b["name"]: b for winner in winners for b in winner["baselines"]}
        self.trials = [_flatten(trial) for trial in json.loads(tuner.output(TRIALS))]
        self.details = "\n".join([*notes, tuner.output(DETAILS)]).strip()
        self.report = tuner.output(REPORT)
        self._table = tuner.output(TABLE).rstrip()

    def __repr__(self) -> str:
        return self._table

    def _repr_html_(self) -> str:
        from html import escape

        return (
            f"<pre>{escape(self._table)}</pre>"
            f'<iframe sandbox="allow-scripts" srcdoc="{escape(self.report)}" '
            'style="width: 100%; height: 40em; border: 0"></iframe>'
        )
