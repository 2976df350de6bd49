"""What a strategy is, and what running one gives."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from mtportfolio._engine.arena import Arena
from mtportfolio._engine.jit import Array
from mtportfolio._engine.lanes import floats
from mtportfolio._engine.loop import Book, new_book
from mtportfolio._engine.tape import Tape
from mtportfolio._errors import InputError, StrategyError, listing

Cell = Mapping[str, Any]  # A value for each of a strategy's parameters.


class Detail(IntEnum):
    """How much of a run is recorded."""

    RETURNS = 0
    WEIGHTS = 1  # With a multitask learner's slot weights, thinned if they are many.
    SLOTS = 2  # With its slots' weights and returns in every period.


@dataclass
class Learning:
    """What a multitask learner did, with a task for each of `Tasks.learning`."""

    slots: list[str]
    sigma: Array  # periods
    stride: int
    weights: Array  # every stride-th period × tasks × slots
    returns: Array  # periods × accounts × slots, with `Detail.SLOTS`
    squares: Array  # tasks: the V of the adaptive rate


@dataclass(slots=True)
class Trace:
    """One run over a whole tape, as `Book` describes it."""

    tape: Tape
    growth: Array
    turnover: Array
    weights: Array | None = None
    account_growth: Array | None = None
    learning: Learning | None = None

    def asset_weights(self) -> Array:
        """The weights, with the market's assets as columns."""
        assert self.weights is not None
        columns = np.argsort(self.tape.columns)[len(self.tape.edges) - 1 :]
        return self.weights.take(columns, axis=1)


@dataclass(frozen=True)
class Parameter:
    """A number from `low` to `high`, or one of some words."""

    default: float | str
    about: str
    low: float = 0
    high: float = math.inf
    whole: bool = False
    words: tuple[str, ...] = ()

    def read(self, value: object, name: str) -> float | str:
        """The checked value, from text or a number."""
        if value in self.words:
            return str(value)
        try:
            number = float(str(value))
        except ValueError:
            number = math.nan
        if number == math.inf and "inf" in self.words:
            return "inf"
        if self.low <= number <= min(self.high, 1e100) and (number.is_integer() or not self.whole):
            return int(number) if self.whole else number
        top = (
            "up"
            if self.high == math.inf and not number > 1e100
            else f"to {min(self.high, 1e100):g}"
        )
        choices = [*self.words, f"a {'whole ' * self.whole}number from {self.low:g} {top}"]
        raise InputError(f"{name} cannot be {value!r}. Choose from: {listing(choices)}.")


Runner = Callable[[Arena, Sequence[Cell], Detail], list[Trace]]


@dataclass(frozen=True)
class Strategy:
    """A rule that uses only the past.

    Attributes:
        run: Runs some cells on an arena. Cells of strategies with the same `run` go together.
        fixed: Parameters that the name settles.
        sees_fees: Whether its decisions depend on the fee.
        sees_holdings: Whether it is a user's code that is given the current holdings.
        multitask: Whether it has an account for each group and learns over slots.
        most_assets: The largest market that it can run in reasonable time.
        source: A user's code, or None if it is a live object that cannot be recognised again.
    """

    name: str
    about: str
    paper: str
    run: Runner
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    fixed: Cell = field(default_factory=dict)
    sees_fees: bool = False
    sees_holdings: bool = False
    multitask: bool = False
    most_assets: float = math.inf
    source: bytes | None = b""


class Hindsight(Strategy):
    """A benchmark that is chosen with the whole market in view, so nobody could have held it."""


@dataclass(frozen=True)
class Choice:
    """A strategy with values for its parameters, under the label that the user typed."""

    label: str
    strategy: Strategy
    cell: Cell
    text: str | None = None  # What names it on the command line, if anything does

    @property
    def hindsight(self) -> bool:
        """Whether it uses hindsight."""
        return isinstance(self.strategy, Hindsight)

    def varied(self, values: Cell) -> "Choice":
        """The same strategy with those of these values that are its parameters."""
        cell = {key: values.get(key, value) for key, value in self.cell.items()}
        return Choice(self.label, self.strategy, cell)


def defaults(strategy: Strategy) -> Choice:
    """A strategy with its default parameters."""
    cell = {name: parameter.default for name, parameter in strategy.parameters.items()}
    return Choice(strategy.name, strategy, {**cell, **strategy.fixed})


def traces_of(tape: Tape, book: Book, count: int) -> list[Trace]:
    """The first `count` lanes of a finished book."""
    growth, turnover = floats(book.growth), floats(book.turnover)
    traces = [Trace(tape, growth[:, k], turnover[:, k]) for k in range(count)]
    for k, weights in enumerate(book.weights):
        traces[k].weights, traces[k].account_growth = weights, floats(book.account_growth)[..., k]
    return traces


def run_once(loop: Callable[..., None], state: Any, tape: Tape, detail: Detail) -> Trace:
    """Run a loop on plain floats."""
    book = new_book(tape, False, int(detail > Detail.RETURNS))
    loop(state, tape, book)
    return traces_of(tape, book, 1)[0]


def each_cell(run: Callable[..., Trace]) -> Runner:
    """The runner that calls `run(arena, detail, **cell)` for one cell after another."""
    return lambda arena, cells, detail: [run(arena, detail, **cell) for cell in cells]


def on_one_account(start: Callable[..., Any], loop: Callable[..., None]) -> Runner:
    """The runner of a strategy that knows no tasks. `start(tape, **cell)` makes its state."""
    return each_cell(
        lambda arena, detail, **cell: run_once(
            loop, start(arena.whole, **cell), arena.whole, detail
        )
    )


def run_all(arena: Arena, choices: Sequence[Choice], detail: Detail) -> list[Trace]:
    """Run strategies, together where they can share work, and check what comes back."""
    batches: dict[Runner, list[int]] = {}
    for position, choice in enumerate(choices):
        if len(arena.market.assets) > choice.strategy.most_assets:
            raise InputError(
                f"{choice.label} takes at most {choice.strategy.most_assets:,} assets, and "
                f"{arena.market.name} has {len(arena.market.assets):,}. Use fewer assets."
            )
        batches.setdefault(choice.strategy.run, []).append(position)
    traces: dict[int, Trace] = {}
    for run, positions in batches.items():
        found = run(arena, [choices[position].cell for position in positions], detail)
        traces.update(zip(positions, found, strict=True))
    for position, trace in traces.items():
        # A weight that is not a number spoils the account for good, so the last period tells.
        if not 0 < trace.growth[-1] < math.inf:
            when = arena.when(int(np.isfinite(trace.growth).argmin()))
            label = choices[position].label
            raise StrategyError(f"{label} gave weights that are not numbers for {when}.")
    return [traces[position] for position in range(len(choices))]
