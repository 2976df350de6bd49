"""The same strategies at other fees, lags and sizes, and where their edge is gone."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from mtportfolio.account.account import has_mandate, replay
from mtportfolio.account.history import History, RecordLevel
from mtportfolio.account.limits import with_limits_lifted
from mtportfolio.engine.metrics import grown, sized
from mtportfolio.engine.run import run_all, view_for
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, Trader
from mtportfolio.options import MAX_AUM
from mtportfolio.storage.summaries import MOST_UNFILLED, CapacityEnd, Findings, Rerun
from mtportfolio.studies.cautions import is_large

FEES = (0.0, 5.0, 10.0, 25.0, 50.0)
LAGS = (0, 1, 2, 5)
SIZES = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0)  # Multiples of the run's own AUM
_HIGHER_FEES = (100.0, 250.0, 1000.0)
_MAX_REFINEMENTS = 6
_CLOSE_ENOUGH = 0.01
_NO_EDGE = 1e-12  # An edge this small is rounding.

_Ladder = Literal["by_fee", "by_lag", "by_aum"]
_Changes = dict[str, float]  # New values for some fields of `Conditions`


class Conditions(NamedTuple):
    """What a rerun may change. Assets with fees of their own move by as much as `fee_bps` does."""

    fee_bps: float
    lag: int
    aum: float | None
    limited: bool = True


class Ending(NamedTuple):
    """How one run ended."""

    log_wealth: float
    is_ruined: bool = False
    unfilled: float = 0.0  # The mean share of its book that waited for volume

    @property
    def wealth(self) -> float:
        """Per unit staked."""
        return 0.0 if self.is_ruined else grown(self.log_wealth)

    def edge_over(self, other: "Ending", years: float) -> float | None:
        """Annual log growth over another run."""
        gap = (self.log_wealth - other.log_wealth) / years
        return sized(gap, self.is_ruined or other.is_ruined)


class Capacity(NamedTuple):
    """The most money that a strategy could run, if there is a most, and what ends it there."""

    aum: float | None
    ended_by: CapacityEnd


def _crossing(edge: Callable[[float], float], own: float, ladder: Sequence[float]) -> float | None:
    """The point nearest `own` at which an edge that falls along a ladder is gone.

    It is 0 if no rung leaves an edge, and None if the highest still does. Each step is a whole run,
    and the edge is nearly linear, so false position (in its Illinois form) beats Brent's method.
    """
    ahead = edge(own) > 0
    near = own
    if ahead:
        rungs = [rung for rung in ladder if rung > own]
    else:
        rungs = [rung for rung in reversed(ladder) if rung < own]
    for far in rungs:
        if (edge(far) > 0) != ahead:
            return _root(edge, near, far)
        near = far
    return None if ahead else 0.0


def _root(edge: Callable[[float], float], near: float, far: float) -> float:
    """The point between two, at which the edge has opposite signs, where it is about 0."""
    near_edge = edge(near)
    far_edge = edge(far)
    guess = near - near_edge * (far - near) / (far_edge - near_edge)
    for _ in range(_MAX_REFINEMENTS):
        found = edge(guess)
        if (found > 0) == (far_edge > 0):
            near_edge /= 2
        else:
            near = far
            near_edge = far_edge
        far = guess
        far_edge = found
        guess = near - near_edge * (far - near) / (far_edge - near_edge)
        if abs(guess - far) <= _CLOSE_ENOUGH * far:
            break
    return guess


class Sensitivity:
    """Runs each strategy at most once on any terms, and remembers how it ended."""

    def __init__(
        self, scenario: Scenario, benchmark: ConfiguredStrategy, runs: dict[str, History]
    ) -> None:
        """`runs` holds each strategy's run on this scenario, the benchmark's too."""
        self.scenario = scenario
        self.benchmark = benchmark
        self.runs = runs
        self.own = Conditions(scenario.trading.fee_bps, scenario.trading.lag, scenario.trading.aum)
        self._known = {(label, self.own): self._ending(run) for label, run in runs.items()}
        self._cash = Ending(float(np.log(scenario.cash[: scenario.market.periods]).sum()))

    def _ending(self, history: History) -> Ending:
        periods = self.scenario.market.periods
        log_wealth = float(np.log(history.growth[:periods]).sum())
        is_ruined = history.ruined_in(periods) is not None
        return Ending(log_wealth, is_ruined, history.mean_unfilled(periods))

    def _on(self, terms: Conditions) -> Scenario:
        rules = self.scenario.rules.with_fees_raised(terms.fee_bps - self.own.fee_bps)
        options: dict[str, Any] = {"fee_bps": terms.fee_bps, "lag": terms.lag}
        if terms.aum != self.own.aum:
            options |= {"aum": terms.aum, "initial": None}
        other = self.scenario.with_terms(rules, **options)
        return other if terms.limited else other.with_view(with_limits_lifted(other.view))

    def _repriced(
        self, configured: ConfiguredStrategy, terms: Conditions, other: Scenario
    ) -> History | None:
        """The same targets on an account with other costs, if costs do not change them."""
        strategy = configured.strategy
        targets = self.runs[configured.label].targets
        if (
            targets is None
            or strategy.reads_costs
            or terms.lag != self.own.lag
            or not terms.limited
        ):
            return None
        if isinstance(strategy.rule, Trader) and (has_mandate(other.view) or other.view.has_gaps):
            return None  # Costs change what it holds, and so what it orders.
        history = replay(view_for(other.view, configured), targets, RecordLevel.RETURNS)
        return history.since(other.first)

    def endings(self, strategies: Sequence[ConfiguredStrategy], terms: Conditions) -> list[Ending]:
        """How each strategy ends on these terms."""
        missing = {one.label: one for one in strategies if (one.label, terms) not in self._known}
        if missing:
            other = self._on(terms)
            reruns = []
            for label, configured in missing.items():
                history = self._repriced(configured, terms, other)
                if history is None:
                    reruns.append(configured)
                else:
                    self._known[label, terms] = self._ending(history)
            histories = run_all(other, reruns, RecordLevel.RETURNS)
            for configured, history in zip(reruns, histories, strict=True):
                self._known[configured.label, terms] = self._ending(history)
        return [self._known[configured.label, terms] for configured in strategies]

    def reruns(self, strategies: Sequence[ConfiguredStrategy], **changes: Any) -> list[Rerun]:
        """Each one's final wealth with these changes to the terms, and its edge.

        The edge is annual log growth over the benchmark.
        """
        terms = self.own._replace(**changes)
        *endings, benchmark = self.endings([*strategies, self.benchmark], terms)
        years = self.scenario.clock.years
        reruns = []
        for ending in endings:
            rerun = Rerun(
                fee_bps=terms.fee_bps,
                lag=terms.lag,
                final_wealth=ending.wealth,
                edge=ending.edge_over(benchmark, years),
            )
            if self.scenario.trading.max_leverage is not None:
                rerun["edge_over_cash"] = ending.edge_over(self._cash, years)
            if terms.aum is not None:
                rerun["aum"] = terms.aum
            if self.scenario.trading.max_participation is not None:
                rerun["unfilled"] = ending.unfilled
            reruns.append(rerun)
        return reruns

    def rungs(self) -> dict[_Ladder, list[_Changes]]:
        """The changes of terms on each ladder: the usual fees, the usual lags and other sizes."""
        rungs: dict[_Ladder, list[_Changes]] = {
            "by_fee": [{"fee_bps": fee} for fee in sorted({*FEES, self.own.fee_bps})],
            "by_lag": [{"lag": lag} for lag in sorted({*LAGS, self.own.lag})],
        }
        if self.own.aum is not None:
            rungs["by_aum"] = [{"aum": aum} for aum in self._sizes(SIZES)]
        return rungs

    def ladders(self, strategies: Sequence[ConfiguredStrategy]) -> list[Findings]:
        """Each strategy's results on each ladder."""
        found = [Findings() for _ in strategies]
        for ladder, rungs in self.rungs().items():
            by_rung = [self.reruns(strategies, **changes) for changes in rungs]
            for place, own in enumerate(found):
                own[ladder] = [reruns[place] for reruns in by_rung]
        return found

    def _sizes(self, multiples: Sequence[float]) -> list[float]:
        sizes = ((self.own.aum or 0) * multiple for multiple in multiples)
        return sorted({min(max(size, 1.0), MAX_AUM) for size in sizes})

    def _lead(self, configured: ConfiguredStrategy, over_cash: bool, **changes: Any) -> float:
        """The edge for a search, which needs its sign after a ruin too."""
        terms = self.own._replace(**changes)
        if over_cash:
            own, other = *self.endings([configured], terms), self._cash
        else:
            own, other = self.endings([configured, self.benchmark], terms)
        return (own.log_wealth - other.log_wealth) / self.scenario.clock.years - _NO_EDGE

    def break_even(self, configured: ConfiguredStrategy, over_cash: bool = False) -> float | None:
        """The fee nearest the run's own at which the edge is gone, in basis points."""
        # Where the report has no chart over fees, each rung would be one more long run.
        ladder = (0.0, *_HIGHER_FEES) if is_large(self.scenario) else (*FEES, *_HIGHER_FEES)
        return _crossing(
            lambda fee: self._lead(configured, over_cash, fee_bps=fee), self.own.fee_bps, ladder
        )

    def _last_size(self, margin: Callable[[float], float], most: float | None) -> float | None:
        """The AUM nearest the run's own, up to `most`, at which a margin is gone.

        The search is over its root, in which impact is linear.
        """
        most = MAX_AUM if most is None else most
        own = min(self.own.aum or 1, most)
        ladder = {min(size, most) for size in self._sizes((0.0, *SIZES, 1e3, 1e4, 1e6))}
        sizes = {math.sqrt(size): size for size in sorted(ladder)}
        root = _crossing(lambda root: margin(sizes.get(root, root**2)), math.sqrt(own), list(sizes))
        return None if root is None else root**2

    def capacity(self, configured: ConfiguredStrategy, over_cash: bool = False) -> Capacity:
        """The AUM at which the edge is gone, or beyond which a book cannot be got in place.

        An edge there would be that of other holdings than the strategy's, or the benchmark's.
        """
        books = [configured] if over_cash else [configured, self.benchmark]

        def unfilled(aum: float) -> list[float]:
            return [one.unfilled for one in self.endings(books, self.own._replace(aum=aum))]

        fillable = None
        if self.scenario.trading.max_participation is not None:
            fillable = self._last_size(lambda aum: MOST_UNFILLED - max(unfilled(aum)), None)
        if fillable is not None:
            fillable = max(fillable, 1.0)
        aum = self._last_size(lambda aum: self._lead(configured, over_cash, aum=aum), fillable)
        if aum is not None or fillable is None:
            return Capacity(aum, "edge")
        shares = unfilled(fillable)
        return Capacity(fillable, "volume" if shares[0] == max(shares) else "benchmark volume")
