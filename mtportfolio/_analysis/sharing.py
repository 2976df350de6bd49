"""What learning and sharing did for a multitask strategy, and where a gain came from."""

import numpy as np

from mtportfolio._analysis.measure import by_group
from mtportfolio._engine.arena import Arena
from mtportfolio._engine.jit import Array
from mtportfolio._engine.metrics import grown, metrics_of
from mtportfolio._engine.protocol import Choice, Detail, Learning, Trace, run_all
from mtportfolio._engine.tape import ABSENT
from mtportfolio._record import Summary
from mtportfolio.learn._matrix import b_of
from mtportfolio.learn.theory import in_range, measured_regret, simultaneous_bound

_SIGMAS = (1.0, 0.85, 0.7, 0.5, 0.3, 0.15, 0.0)
_MOST_SLOT_RETURNS = 12_000_000


def concentration(trace: Trace, arena: Arena) -> Summary:
    """The share of the gain before fees that came from the top asset and the top group."""
    assert trace.weights is not None
    periods, tape = arena.market.periods, trace.tape
    logs = np.log(trace.growth[:periods])
    staked = logs.cumsum() - logs + np.log1p(-tape.fee * trace.turnover[:periods])
    staked = np.exp(staked - staked.max())
    weights = trace.weights[:periods]
    gains = np.einsum("t,tj,tj->j", staked, weights, tape.relatives[:periods]) - staked @ weights
    if logs.sum() <= 0 or gains.sum() <= 0:
        return {"top_asset": None, "top_group": None}
    shares = dict(zip(arena.assets_of(tape), gains[tape.columns >= 0] / gains.sum(), strict=True))
    interest = 1 - sum(shares.values())

    def top(parts: dict[str, float]) -> Summary:
        name, share = max([*parts.items(), ("interest", interest)], key=lambda part: part[1])
        return {"name": name, "share": share}

    groups = dict(zip(arena.tasks.groups, by_group(arena, shares), strict=True))
    return {"top_asset": top(shares), "top_group": None if arena.tasks.turns else top(groups)}


def sharing(choices: list[Choice], arena: Arena) -> dict[str, Summary]:
    """For each multitask strategy: its slots held equally, each fixed σ, and its regret."""
    choices = [choice for choice in choices if choice.strategy.multitask and arena.tasks.learning]
    paths: dict[object, list[float]] = {}
    found = {}
    for choice, regret in zip(choices, _regrets(choices, arena), strict=True):
        key = choice.strategy.run, choice.cell["eta"]
        if key not in paths:
            cells = [{"b": 0.0, "eta": 0.0}, *({"b": b_of(sigma)} for sigma in _SIGMAS)]
            traces = run_all(arena, [choice.varied(cell) for cell in cells], Detail.RETURNS)
            paths[key] = [grown(metrics_of(trace, arena).log_wealth) for trace in traces]
        equal, *path = paths[key]
        found[choice.label] = {
            "equal_slots_wealth": equal,
            "by_sigma": [
                {"sigma": sigma, "b": b_of(sigma), "final_wealth": wealth}
                for sigma, wealth in zip(_SIGMAS, path, strict=True)
            ],
            "regret": regret,
        }
    return found


def _regrets(choices: list[Choice], arena: Arena) -> list[Summary | None]:
    """Log growth on the slots' returns, short of each task's best constant mix of them."""
    tasks, periods = arena.tasks, arena.market.periods
    position = arena.settings.slots == "position"
    # While an asset is not listed, a constant mix of positions is not a portfolio.
    undefined = (
        position and (arena.grouped.status[:periods, arena.grouped.columns >= 0] == ABSENT).any()
    )
    size = len(tasks.groups) * (max(map(len, tasks.groups.values())) if position else 16)
    if not choices or undefined or periods * size > _MOST_SLOT_RETURNS:
        return [None] * len(choices)
    learnt = [trace.learning for trace in run_all(arena, choices, Detail.SLOTS) if trace.learning]
    returns = learnt[0].returns[:periods]
    if tasks.turns and arena.days is not None:
        turns = tasks.turn_of(arena.days[1:])[:periods]
        streams = [(turns == i, 0) for i in range(len(tasks.groups))]
    else:
        accounts = np.flatnonzero(np.diff(arena.grouped.edges) > 2).tolist()
        streams = [(np.ones(periods, bool), account) for account in accounts]
    payoffs = [returns[rows, account] for rows, account in streams]
    found: list[Summary | None] = []
    for choice, learning in zip(choices, learnt, strict=True):
        played = [learning.weights[:periods, i][rows] for i, (rows, _) in enumerate(streams)]
        regret = measured_regret(payoffs, played)
        found.append(
            {
                "total": regret.total,
                "by_task": dict(zip(tasks.learning, regret.per_task, strict=True)),
                "certificate": regret.gap,
                "bound": _bound(choice, learning, regret.best, arena),
            }
        )
    return found


def _bound(choice: Choice, learning: Learning, points: Array, arena: Arena) -> float | None:
    """MT-EG's bound, where it holds: fixed η and b, no lag, the clique, and A^(1/2)·u ≥ 0."""
    eta, b = choice.cell["eta"], choice.cell["b"]
    fixed = eta not in ("adaptive", 0) and b not in ("calibrated", "mixture")
    if not fixed or arena.settings.lag or arena.tasks.edges is not None:
        return None
    if not choice.strategy.name.endswith("-eg") or not in_range(points, float(b)):
        return None
    count, size = points.shape
    return simultaneous_bound(count, size, eta, 4 * float(learning.squares.sum()))
