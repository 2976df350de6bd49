"""The same strategies at other fees and lags."""

from collections.abc import Sequence

import numpy as np

from mtportfolio._engine.arena import Arena
from mtportfolio._engine.metrics import grown
from mtportfolio._engine.protocol import Choice, Detail, Trace, run_all
from mtportfolio._engine.replay import replay
from mtportfolio._record import Summary

FEES = (0.0, 5.0, 10.0, 25.0, 50.0)
LAGS = (0, 1, 2, 5)
_HIGHER_FEES = (100.0, 250.0, 1000.0)
_MOST_REFINEMENTS = 6
_NO_EDGE = 1e-12


class Trials:
    """Runs each strategy at most once at any fee and lag, and remembers its log wealth."""

    def __init__(self, arena: Arena, benchmark: Choice, traces: dict[str, Trace]) -> None:
        """`traces` holds each strategy's run on this arena, the benchmark's too."""
        self.arena, self.benchmark, self.traces = arena, benchmark, traces
        self.fee, self.lag = arena.settings.fee_bps, arena.settings.lag
        self._known = {(name, self.fee, self.lag): self._log(t) for name, t in traces.items()}

    def _log(self, trace: Trace) -> float:
        return float(np.log(trace.growth[: self.arena.market.periods]).sum())

    def log_wealth(self, choices: Sequence[Choice], fee: float, lag: int) -> list[float]:
        """Each strategy's log wealth at this fee and lag."""
        reruns = {}
        for choice in choices:
            key, trace = (choice.label, fee, lag), self.traces[choice.label]
            if key in self._known:
                continue
            if lag == self.lag and not choice.strategy.sees_fees and trace.weights is not None:
                tape = trace.tape._replace(fee=fee / 10_000)
                self._known[key] = self._log(replay(tape, trace.weights, Detail.RETURNS))
            else:
                reruns[key] = choice
        found = run_all(self.arena.at(fee_bps=fee, lag=lag), list(reruns.values()), Detail.RETURNS)
        self._known.update(zip(reruns, map(self._log, found), strict=True))
        return [self._known[choice.label, fee, lag] for choice in choices]

    def outcomes(self, choices: Sequence[Choice], fee: float, lag: int) -> list[Summary]:
        """Each one's final wealth there, and its edge: annual log growth over the benchmark."""
        *logs, benchmark = self.log_wealth([*choices, self.benchmark], fee, lag)
        years = self.arena.clock.years
        return [
            {
                "fee_bps": fee,
                "lag": lag,
                "final_wealth": grown(log),
                "edge": (log - benchmark) / years,
            }
            for log in logs
        ]

    def ladders(self, choices: Sequence[Choice]) -> list[Summary]:
        """Each strategy's outcomes across the usual fees, and across the usual lags."""
        fees = [self.outcomes(choices, fee, self.lag) for fee in sorted({*FEES, self.fee})]
        lags = [self.outcomes(choices, self.fee, lag) for lag in sorted({*LAGS, self.lag})]
        return [
            {"by_fee": [row[k] for row in fees], "by_lag": [row[k] for row in lags]}
            for k in range(len(choices))
        ]

    def break_even(self, choice: Choice) -> float | None:
        """The fee nearest the run's own at which the edge is gone, in basis points.

        It is 0 if no fee that was tried leaves an edge, and None if even 1,000 bp leaves one.
        """

        def edge(fee: float) -> float:
            return float(self.outcomes([choice], fee, self.lag)[0]["edge"]) - _NO_EDGE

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
        for _ in range(_MOST_REFINEMENTS):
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
