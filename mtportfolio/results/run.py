"""What every kind of result can do: give its summary and its charts, and be saved."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, cast

from mtportfolio.notices import Notice, add_notices, collecting, notices_in, notify, pass_on
from mtportfolio.options import (
    DEFAULT_BENCHMARK,
    DEFAULT_FOLDS,
    DEFAULT_STRATEGIES,
)
from mtportfolio.storage import store
from mtportfolio.storage.config import RunConfig, as_command, as_toml
from mtportfolio.storage.data import (
    BacktestData,
    ComparisonData,
    Saved,
    SweepData,
)
from mtportfolio.storage.folder import choose, writing
from mtportfolio.storage.simulation import SimulationData
from mtportfolio.storage.sketch import Sketch

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Data = TypeVar("Data", BacktestData, ComparisonData, SweepData, SimulationData)
_USUAL = {"benchmark": DEFAULT_BENCHMARK, "folds": DEFAULT_FOLDS}
_LINEUPS = ("backtest", "simulate")  # The kinds of run that have the default strategies


@dataclass(frozen=True)
class Attachments:
    """What goes with a result besides its figures.

    Attributes:
        config: The options that repeat the run.
        fingerprint: What a config file says that the inputs' fingerprint is.
        notices: Those that arose after the run itself.
        files: Further files of its folder, by name.
        once_saved: What to do when it has been saved.
        sketch: Makes the sketch of its history that its config file holds.
    """

    config: RunConfig | None = None
    fingerprint: object = None
    notices: Sequence[Notice] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)
    once_saved: Callable[[], None] | None = None
    sketch: Callable[[], Sketch] | None = None


class Run(Generic[Data]):
    """What every kind of result can do."""

    def __init__(self, data: Data | None, attachments: Attachments | None = None) -> None:
        self._made: Data | None = data
        self._attachments = attachments or Attachments()

    def _data(self, for_report: bool = False) -> Data:
        """The run's data, whose summary has what the attachments add to it."""
        assert self._made is not None
        summary = self._made.summary
        config = self._attachments.config
        with collecting() as notices:
            pass_on(self._attachments.notices)
            _notify_of_change(self._made, self._attachments.fingerprint)
        add_notices(summary, notices)
        if config is not None:
            strategies = list(DEFAULT_STRATEGIES) if summary["kind"] in _LINEUPS else []
            usual = _USUAL | {"strategy": strategies}
            summary["sources"] = config["sources"]
            summary["command"] = as_command(summary["kind"], config, usual)
        return self._made

    @property
    def summary(self) -> dict[str, Any]:
        """The contents of `summary.json`."""
        return cast(dict[str, Any], self._data().summary)

    @property
    def notices(self) -> list[Notice]:
        """What was assumed, dropped or looks wrong. Each is text with a `code` and a `severity`."""
        return notices_in(self.summary)

    def _reports(self) -> ModuleType:
        """What makes this kind of result's page, charts and display. It is slow to import."""
        from mtportfolio.reports import report

        return report

    def figures(self) -> dict[str, "Figure"]:
        """The report's charts, by name."""
        return dict(self._reports().figures(self._data(for_report=True)))

    def plot(self, name: str | None = None) -> "Figure":
        """A Plotly chart, which displays in a notebook. Elsewhere, call its `show()`.

        Args:
            name: One of the names in `figures()`, such as "drawdown". By default the chart is of
                wealth, with payments of the balance, or for several markets of the edge in each.

        Raises:
            InputError: If this result has no chart of that name.
        """
        if name is None:
            return self._reports().main_figure(self._data())
        return self._reports().named_figure(self._data(for_report=True), name)

    def save(self, folder: str | os.PathLike[str] | None = None, *, report: bool = True) -> Path:
        """Write a run folder, by default a new one under `runs/`, and return its path.

        Args:
            folder: A new or empty folder, or one that holds an earlier run to replace.
            report: Whether to make the further runs of the report, and write `report.html` and
                the workbook of its tables, `tables.xlsx`.

        Raises:
            InputError: If the folder holds other files, or cannot be written. It stays as it was.
        """
        data = self._data(for_report=report)
        attachments = self._attachments
        path = choose(folder, data.summary["kind"])
        with writing(path) as draft:
            store.save(data, draft)
            for name, content in attachments.files.items():
                (draft / name).write_bytes(content)
            if attachments.config is not None:
                fingerprint = _fingerprints(data, "fingerprint")
                history = None if attachments.sketch is None else attachments.sketch()
                config = as_toml(attachments.config, fingerprint, history)
                (draft / "config.toml").write_text(config, encoding="utf-8")
            if report:
                self._reports().page_of(data).write_into(draft)
        if attachments.once_saved:
            attachments.once_saved()
        return path

    def __repr__(self) -> str:
        from mtportfolio.reports.terminal import format_result

        return format_result(self.summary)

    def _repr_html_(self) -> str:
        has_capacity = self._data().summary["options"]["aum"] is not None
        return str(self._reports().notebook_html(self._data(for_report=has_capacity)))


def _fingerprints(
    data: Saved | SimulationData, key: Literal["fingerprint", "data_fingerprint"]
) -> str | list[str]:
    """The markets' fingerprints as a config file holds them: one alone, or a list."""
    if not isinstance(data, ComparisonData):
        return data.summary[key]
    each = [market[key] for market in data.summary["markets"].values()]
    return each[0] if len(each) == 1 else each


def _notify_of_change(data: Saved | SimulationData, expected: object) -> None:
    """Say so if a config's fingerprint is not this run's. It may cover the market's data alone."""
    if expected is None:
        return
    of_inputs = _fingerprints(data, "fingerprint")
    of_data = _fingerprints(data, "data_fingerprint")
    if expected not in (of_inputs, of_data):
        text = (
            "The inputs differ from those of the run which wrote the config: the prices, a side "
            "table, the groups, or a strategy's file."
        )
        if data.summary["options"].get("flows"):
            text += (
                " Or only the payments differ: those of a config from before version 0.3.0 may "
                "now fall on other closes, as the changelog says."
            )
        notify("data-changed", "serious", text)
