"""The same strategies at other fees, lags and sizes, and where their edge is gone."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mtportfolio.engine.metrics import grown
from mtportfolio.engine.replay import replay
from mtportfolio.engine.runs import RecordLevel, RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, refollow, run_all
from mtportfolio.options import MAX_AUM
from mtportfolio.storage.data import Summary
from mtportfolio.studies.cautions import is_large

FEES = (0.0, 5.0, 10.0, 25.0, 50.0)
LAGS = (0, 1, 2, 5)
SIZES = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0)  # Multiples of the run's own AUM
_HIGHER_FEES = (100.0, 250.0, 1000.0)
_MAX_REFINEMENTS = 6
_NO_EDGE = 1e-12


class Terms(NamedTuple):
    """What a rerun may change. Assets with fees of their own move by as much as `fee_bps` does."""

    fee_bps: float
    lag: int
    aum: float | None
    limited: bool = True


def _crossing(edge: Callable[[float], float], own: float, ladder: Sequence[float]) -> float | None:
    """The point nearest `own` at which an edge that falls along a ladder is gone.

    It is 0 if no rung leaves an edge, and None if the highest still does. Each step is a whole run,
    and the edge is nearly linear, so false position (in its Illinois form) beats Brent's method.
    """
    ahead, near = edge(own) > 0, own
    rungs = [rung for rung in ladder if rung != near and (rung > near) == ahead]
    for far in rungs if ahead else reversed(rungs):
        if (edge(far) > 0) != ahead:
            break
        near = far
    else:
        return None if ahead else 0.0
    near_edge, far_edge = edge(near), edge(far)
    guess = near - near_edge * (far - near) / (far_edge - near_edge)
    for _ in range(_MAX_REFINEMENTS):
        found = edge(guess)
        if (found > 0) == (far_edge > 0):
            near_edge /= 2
        else:
            near, near_edge = far, far_edge
        far, far_edge = guess, found
        guess = near - near_edge * (far - near) / (far_edge - near_edge)
        if abs(guess - far) <= 0.01 * far:
            break
    return guess


class Sensitivity:
    """Runs each strategy at most once on any terms, and remembers its log wealth."""

    def __init__(
        self, scenario: Scenario, benchmark: ConfiguredStrategy, runs: dict[str, RunArrays]
    ) -> None:
        """`runs` holds each strategy's run on this scenario, the benchmark's too."""
        self.scenario, self.benchmark, self.runs = scenario, benchmark, runs
        self.own = Terms(scenario.trading.fee_bps, scenario.trading.lag, scenario.trading.aum)
        self._known = {(label, self.own): self._log(raw) for label, raw in runs.items()}

    def _log(self, raw: RunArrays) -> float:
        return float(np.log(raw.growth[: self.scenario.market.periods]).sum())

    def _on(self, terms: Terms) -> Scenario:
        rules = self.scenario.rules.with_fees_raised(terms.fee_bps - self.own.fee_bps)
        other = self.scenario.with_terms(rules, fee_bps=terms.fee_bps, lag=terms.lag, aum=terms.aum)
        return other if terms.limited else other.unlimited

    def _repriced(self, configured: ConfiguredStrategy, other: Scenario) -> RunArrays | None:
        """The same decisions at other costs, if costs do not change them."""
        raw, strategy = self.runs[configured.label], configured.strategy
        if other.trading.lag != self.own.lag or strategy.sees_fees:
            return None
        if raw.followed is not None:
            return refollow(other, strategy, raw.followed, RecordLevel.RETURNS)
        if raw.weights is None or (self.scenario.whole or self.scenario).has_mandate:
            return None
        arrays = raw.arrays._replace(fee=other.trading.fee_bps / 10_000)
        return replay(arrays, raw.weights, RecordLevel.RETURNS)

    def log_wealth(self, strategies: Sequence[ConfiguredStrategy], terms: Terms) -> list[float]:
        """Each strategy's log wealth on these terms."""
        if unknown := {c.label: c for c in strategies if (c.label, terms) not in self._known}:
            other, reruns = self._on(terms), {}
            for label, configured in unknown.items():
                if (raw := self._repriced(configured, other)) is None:
                    reruns[label, terms] = configured
                else:
                    self._known[label, terms] = self._log(raw)
            found = run_all(other, list(reruns.values()), RecordLevel.RETURNS)
            self._known.update(zip(reruns, map(self._log, found), strict=True))
        return [self._known[configured.label, terms] for configured in strategies]

    def outcomes(self, strategies: Sequence[ConfiguredStrategy], **changes: Any) -> list[Summary]:
        """Each one's final wealth with these changes to the terms, and its edge.

        The edge is annual log growth over the benchmark.
        """
        terms = self.own._replace(**changes)
        *logs, benchmark = self.log_wealth([*strategies, self.benchmark], terms)
        years = self.scenario.clock.years
        stated = {"fee_bps": terms.fee_bps, "lag": terms.lag}
        stated |= {} if terms.aum is None else {"aum": terms.aum}
        return [
            stated | {"final_wealth": grown(log), "edge": (log - benchmark) / years} for log in logs
        ]

    def rungs(self) -> dict[str, list[Summary]]:
        """The changes of terms on each ladder: the usual fees, the usual lags and other sizes."""
        rungs: dict[str, list[Summary]] = {
            "by_fee": [{"fee_bps": fee} for fee in sorted({*FEES, self.own.fee_bps})],
            "by_lag": [{"lag": lag} for lag in sorted({*LAGS, self.own.lag})],
        }
        if self.own.aum is not None:
            rungs["by_aum"] = [{"aum": aum} for aum in self._sizes(SIZES)]
        return rungs

    def ladders(self, strategies: Sequence[ConfiguredStrategy]) -> list[Summary]:
        """Each strategy's outcomes on each ladder."""
        rungs = self.rungs()
        rows = {key: [self.outcomes(strategies, **one) for one in rungs[key]] for key in rungs}
        return [
            {key: [row[k] for row in found] for key, found in rows.items()}
            for k in range(len(strategies))
        ]

    def _sizes(self, multiples: Sequence[float]) -> list[float]:
        sizes = ((self.own.aum or 0) * multiple for multiple in multiples)
        return sorted({min(max(size, 1.0), MAX_AUM) for size in sizes})

    def _edge(self, configured: ConfiguredStrategy, **changes: Any) -> float:
        return float(self.outcomes([configured], **changes)[0]["edge"]) - _NO_EDGE

    def break_even(self, configured: ConfiguredStrategy) -> float | None:
        """The fee nearest the run's own at which the edge is gone, in basis points."""
        # Where the report has no chart over fees, each rung would be one more long run.
        ladder = (0.0, *_HIGHER_FEES) if is_large(self.scenario) else (*FEES, *_HIGHER_FEES)
        return _crossing(lambda fee: self._edge(configured, fee_bps=fee), self.own.fee_bps, ladder)

    def capacity(self, configured: ConfiguredStrategy) -> float | None:
        """The AUM nearest the run's own at which the edge is gone. Impact is linear in its root."""
        sizes = {math.sqrt(size): size for size in self._sizes((0.0, *SIZES, 1e3, 1e4, 1e6))}
        root = _crossing(
            lambda root: self._edge(configured, aum=sizes.get(root, root**2)),
            math.sqrt(self.own.aum or 1),
            list(sizes),
        )
        return root and root**2
