"""The same strategies at other fees and lags."""

from collections.abc import Sequence

import numpy as np

from mtportfolio.engine.metrics import grown
from mtportfolio.engine.replay import replay
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, RecordLevel, RunArrays, run_all
from mtportfolio.storage.data import Summary

FEES = (0.0, 5.0, 10.0, 25.0, 50.0)
LAGS = (0, 1, 2, 5)
_HIGHER_FEES = (100.0, 250.0, 1000.0)
_MAX_REFINEMENTS = 6
_NO_EDGE = 1e-12


class Sensitivity:
    """Runs each strategy at most once at any fee and lag, and remembers its log wealth."""

    def __init__(
        self, scenario: Scenario, benchmark: ConfiguredStrategy, runs: dict[str, RunArrays]
    ) -> None:
        """`runs` holds each strategy's run on this scenario, the benchmark's too."""
        self.scenario, self.benchmark, self.runs = scenario, benchmark, runs
        self.fee, self.lag = scenario.trading.fee_bps, scenario.trading.lag
        self._known = {(name, self.fee, self.lag): self._log(t) for name, t in runs.items()}

    def _log(self, raw: RunArrays) -> float:
        return float(np.log(raw.growth[: self.scenario.market.periods]).sum())

    def log_wealth(
        self, strategies: Sequence[ConfiguredStrategy], fee: float, lag: int
    ) -> list[float]:
        """Each strategy's log wealth at this fee and lag."""
        reruns = {}
        for configured in strategies:
            key, raw = (configured.label, fee, lag), self.runs[configured.label]
            if key in self._known:
                continue
            if lag == self.lag and not configured.strategy.sees_fees and raw.weights is not None:
                arrays = raw.arrays._replace(fee=fee / 10_000)
                self._known[key] = self._log(replay(arrays, raw.weights, RecordLevel.RETURNS))
            else:
                reruns[key] = configured
        found = run_all(
            self.scenario.with_terms(fee_bps=fee, lag=lag),
            list(reruns.values()),
            RecordLevel.RETURNS,
        )
        self._known.update(zip(reruns, map(self._log, found), strict=True))
        return [self._known[configured.label, fee, lag] for configured in strategies]

    def outcomes(
        self, strategies: Sequence[ConfiguredStrategy], fee: float, lag: int
    ) -> list[Summary]:
        """Each one's final wealth there, and its edge: annual log growth over the benchmark."""
        *logs, benchmark = self.log_wealth([*strategies, self.benchmark], fee, lag)
        years = self.scenario.clock.years
        return [
            {
                "fee_bps": fee,
                "lag": lag,
                "final_wealth": grown(log),
                "edge": (log - benchmark) / years,
            }
            for log in logs
        ]

    def ladders(self, strategies: Sequence[ConfiguredStrategy]) -> list[Summary]:
        """Each strategy's outcomes across the usual fees, and across the usual lags."""
        fees = [self.outcomes(strategies, fee, self.lag) for fee in sorted({*FEES, self.fee})]
        lags = [self.outcomes(strategies, self.fee, lag) for lag in sorted({*LAGS, self.lag})]
        return [
            {"by_fee": [row[k] for row in fees], "by_lag": [row[k] for row in lags]}
            for k in range(len(strategies))
        ]

    def break_even(self, configured: ConfiguredStrategy) -> float | None:
        """The fee nearest the run's own at which the edge is gone, in basis points.

        It is 0 if no fee that was tried leaves an edge, and None if even 1,000 bp leaves one.
        """

        def edge(fee: float) -> float:
            return float(self.outcomes([configured], fee, self.lag)[0]["edge"]) - _NO_EDGE

        ahead, near = edge(self.fee) > 0, self.fee
        ladder = [fee for fee in (*FEES, *_HIGHER_FEES) if fee != near and (fee > near) == ahead]
        for far in ladder if ahead else reversed(ladder):
            if (edge(far) > 0) != ahead:
                break
            near = far
        else:
            return None if ahead else 0.0
        # The Illinois form of false position. The edge is nearly linear in the fee.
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
