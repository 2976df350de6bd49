"""A market whose best portfolios are known, and MT-EG on it at several σ side by side.

In each period one slot of a task pays (1−a) + a·d and the rest pay 1−a. Slot j is that one with
chance ((1−a) + a·d·u_j)/d, which makes u the portfolio of the greatest expected log growth.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.compiler.lanes import floats, log, zeros
from mtportfolio.learn.update import AUTOMATIC, SimplexState, learn_eg, new_state, play_eg

SPREADS = (0.0, 0.1, 0.3, 0.6, 1.0)
SIGMAS = (0.0, 0.3, 0.5, 0.7, 1.0)
STAKE = 0.5  # a

_IDLE = -1  # In place of the winning slot, for a task that does not play
_BLOCK = 32  # Payoffs are multiplied over this many periods before their logarithm is taken.


class Outcome(NamedTuple):
    """Regret against u, with a row for each task: calibrated first, then each fixed σ."""

    realised: Array
    expected: Array  # Each period's regret is averaged over its draw: the same mean, less noise.
    sigma: float  # The mean of the calibrated σ over the periods


@inner_kernel
def _take_logs(products: Array, logs: Array) -> None:
    """Move the running products into the sums of logarithms."""
    layers, count, size = products.shape
    for layer in range(layers):
        for i in range(count):
            for j in range(size):
                logs[layer, i, j] += log(products[layer, i, j])
                products[layer, i, j] = 1.0


@cached_kernel
def _play(
    learner: SimplexState, winners: Array, work: Array, products: Array, logs: Array, played: Array
) -> None:
    """Sum the log of what each slot would have paid (layer 0), and of what was paid (layer 1)."""
    periods, count = winners.shape
    size = work.shape[1]
    for t in range(periods):
        sigma = play_eg(learner, work)
        played[0] += sigma / periods
        for i in range(count):
            winner = winners[t, i]
            for j in range(size):
                payoff = 1 - STAKE + STAKE * size * work[i, j]
                work[i, j] = 0.0
                if winner != _IDLE:
                    products[0, i, j] *= payoff
                if winner == j:
                    products[1, i, j] *= payoff
                    # The rest of −r/⟨x, r⟩ is the same in every slot, and moves no weight.
                    work[i, j] = -STAKE * size / payoff
        learn_eg(learner, work, sigma)
        if (t + 1) % _BLOCK == 0 or t + 1 == periods:
            _take_logs(products, logs)


def best_portfolios(rng: np.random.Generator, base: Array, count: int, spread: float) -> Array:
    """u_i = (1−s)·base + s·Dirichlet(½)."""
    best: Array = (1 - spread) * base + spread * rng.dirichlet(np.full(len(base), 0.5), count)
    return best


def simulate(
    rng: np.random.Generator,
    best: Array,
    periods: int,
    turns: bool = False,
    sigmas: Sequence[float] = SIGMAS,
) -> Outcome:
    """One run. With `turns` one task plays in each period, the k-th with chance ∝ 1/k."""
    count, size = best.shape
    payoffs = 1 - STAKE + STAKE * size * best
    edges = np.cumsum(payoffs / size, axis=1)[:, :-1]
    winners = (rng.random((periods, count, 1)) > edges).sum(axis=2)
    if turns:
        shares = 1 / np.arange(1, count + 1)
        active = rng.choice(count, (periods, 1), p=shares / shares.sum())
        winners[active != np.arange(count)] = _IDLE
    learner = new_state(count, size, [AUTOMATIC, *sigmas], [AUTOMATIC], None, lanes=True)
    products = zeros((2, count, size), True)
    logs = zeros((2, count, size), True)
    floats(products)[:] = 1
    played = zeros(1, True)
    _play(learner, winners, zeros((count, size), True), products, logs, played)
    would_pay, paid = floats(logs)[..., : 1 + len(sigmas)]
    wins = np.stack([(winners == j).sum(axis=0) for j in range(size)], axis=1)
    ideal = np.log(payoffs)[..., None]
    realised = (wins[..., None] * ideal - paid).sum(axis=1)
    missed = wins.sum(axis=1)[:, None, None] * ideal - would_pay
    expected = (payoffs[..., None] / size * missed).sum(axis=1)
    return Outcome(realised=realised, expected=expected, sigma=float(floats(played)[0, 0]))
