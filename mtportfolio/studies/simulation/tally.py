"""Gathering the outcomes of many paths into a table, a fan and each strategy's figures."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.metrics import sized
from mtportfolio.options import TradingOptions, plain
from mtportfolio.storage.simulation import PERCENTILES
from mtportfolio.storage.verdict import Score, basis_of, lead_of, mean_score
from mtportfolio.studies.simulation.path import Follower, Outcome, Path
from mtportfolio.util.progress import progress
from mtportfolio.view.payments import SavingsPlan
from mtportfolio.view.view import MarketView

_UNLUCKY = 5  # The percentile that stands for bad luck
_FIGURES = Outcome._fields[1:]


def first_withdrawal(plan: SavingsPlan | None) -> float:
    """The amount that a safe withdrawal is given for. It is NaN if the plan has none to scale."""
    flows = () if plan is None else plan.regular
    if any(flow.is_share for flow in flows):
        return math.nan
    return next((-flow.amount for flow in flows if flow.amount < 0), math.nan)


@dataclass(frozen=True)
class Tally:
    """Some strategies over paths of one kind. Each array has a row for each path.

    Attributes:
        years: The length of each path.
        prices: The level of consumer prices at each mark, from 1 at the opening.
        curves: Each strategy's balance or wealth at each mark.
        figures: Each strategy's other figures, with a column for each in an `Outcome`.
    """

    view: MarketView
    benchmark: str
    years: Array
    prices: Array
    curves: dict[str, Array]
    figures: dict[str, pd.DataFrame]

    @property
    def _trading(self) -> TradingOptions:
        return self.view.trading

    def _growth(self, label: str) -> Array:
        """Annual log growth, which is over the benchmark's if that ran on these paths."""
        logs = self.figures[label]["log_wealth"]
        if self.benchmark in self.figures:
            logs = logs - self.figures[self.benchmark]["log_wealth"]
        return np.asarray(logs / self.years)

    def _edges(self, label: str) -> Array:
        """Each path's edge over the benchmark, or NaN."""
        if self.benchmark not in self.figures:
            return np.full(len(self.years), np.nan)
        ruins = self.figures[label]["ruined"] + self.figures[self.benchmark]["ruined"] > 0
        return np.array(list(map(sized, self._growth(label), ruins)), float)

    def table(self, label: str) -> pd.DataFrame:
        """A row for each path. `depleted` is a number of periods from its opening."""
        figures = self.figures[label]
        with np.errstate(over="ignore"):
            wealth = np.exp(figures["log_wealth"].mask(figures["ruined"] > 0, -np.inf))
        table = pd.DataFrame(
            {
                "final_wealth": wealth,
                "edge": self._edges(label),
                "max_drawdown": figures["max_drawdown"],
            }
        )
        if self._trading.max_leverage is not None:
            table["ruined"] = figures["ruined"] > 0
        if self._trading.opening_balance is None:
            return table
        final = self.curves[label][:, -1]
        return table.assign(
            final_balance=final,
            real_final_balance=np.nan
            if self._trading.inflation is None
            else final / self.prices[:, -1],
            depleted=figures["depleted"],
            years_lasted=figures["years_lasted"],
            unpaid=figures["unpaid"].fillna(0),
            safe_withdrawal=figures["safe_scale"] * first_withdrawal(self.view.plan),
            lowest_withdrawal=figures["lowest_withdrawal"],
        )

    def _scores(self, label: str) -> list[Score]:
        """What each path is judged by. Money is the opening's, so that paths can be averaged."""
        figures = self.figures[label]
        columns = (
            self._growth(label),
            figures["real_unpaid"].fillna(0),
            self.curves[label][:, -1] / self.prices[:, -1],
            figures["money_weighted_return"].fillna(-1),
            figures["ruined"],
        )
        return list(map(Score._make, np.column_stack(columns).tolist()))

    def score(self, label: str) -> Score:
        """A strategy's mean score over the paths."""
        return mean_score(self._scores(label))

    def _share_won(self, label: str) -> float:
        if self.benchmark not in self.figures:
            return math.nan
        basis = basis_of(plain(vars(self._trading)))
        pairs = zip(self._scores(label), self._scores(self.benchmark), strict=True)
        return float(np.mean([lead_of(basis, own, theirs) > 0 for own, theirs in pairs]))

    def metrics(self, label: str, safe_percentile: float) -> dict[str, float]:
        """A strategy's figures over the paths. Its safe withdrawal is that percentile of theirs."""
        table = self.table(label)
        found = {
            "median_edge": np.median(table["edge"]),
            "worst_edge": table["edge"].min(skipna=False),
            "share_won": self._share_won(label),
        }
        if "ruined" in table:
            found["share_ruined"] = table["ruined"].mean()
        for name in table.columns.intersection(
            ["final_wealth", "final_balance", "real_final_balance"]
        ):
            found[f"median_{name}"] = np.median(table[name])
            found[f"p5_{name}"] = np.percentile(table[name], _UNLUCKY)
        plan = self.view.plan
        if plan is not None and any(flow.amount < 0 for flow in plan.regular):
            found["success_rate"] = (table["unpaid"] == 0).mean()
            found["safe_withdrawal"] = np.percentile(table["safe_withdrawal"], safe_percentile)
            found["least_years_lasted"] = table["years_lasted"].min()
            found["median_lowest_withdrawal"] = np.median(table["lowest_withdrawal"])
            found["worst_lowest_withdrawal"] = table["lowest_withdrawal"].min()
        return found

    def fan(self, label: str, months: Array) -> pd.DataFrame:
        """The percentiles of the balance or the wealth at the opening and after so many months."""
        stake = self._trading.opening_balance
        opening = np.full((len(PERCENTILES), 1), 1.0 if stake is None else stake)
        units = {False: self.curves[label]}
        if self._trading.inflation is not None:
            units[True] = self.curves[label] / self.prices
        parts = []
        for is_real, curves in units.items():
            levels = np.hstack([opening, np.percentile(curves, list(PERCENTILES.values()), axis=0)])
            columns = dict(zip(PERCENTILES, levels, strict=True))
            parts.append(
                pd.DataFrame({"real": is_real, "year": np.append(0, months) / 12, **columns})
            )
        return pd.concat(parts, ignore_index=True)


def tally(
    view: MarketView,
    labels: Sequence[str],
    benchmark: str,
    paths: Iterable[tuple[Path, list[Follower]]],
    shape: tuple[int, int],
    title: str,
) -> Tally:
    """Run each path, and keep only its figures. `shape` is the number of paths and of marks."""
    count = shape[0]
    years = np.empty(count)
    prices = np.empty(shape)
    curves = np.empty((len(labels), *shape))
    figures = np.empty((len(labels), count, len(_FIGURES)))
    with progress(title, count) as advance:
        for number, (path, followers) in enumerate(paths):
            years[number] = path.spans.sum()
            prices[number] = path.prices[path.marks]
            for place, follower in enumerate(followers):
                curve, *rest = follower.outcome(path)
                curves[place, number] = curve
                figures[place, number] = rest
            advance(1)
    tables = [pd.DataFrame(own, columns=list(_FIGURES)) for own in figures]
    return Tally(
        view=view,
        benchmark=benchmark,
        years=years,
        prices=prices,
        curves=dict(zip(labels, curves, strict=True)),
        figures=dict(zip(labels, tables, strict=True)),
    )
