"""Who won. Every rank, card and line about that reads a `Verdict` from here.

Without payments, rows are ordered by their growth. With payments, the order in which the returns
came matters too, so rows are ordered by the withdrawals that they left unpaid, and then by their
final balance. Payments that are shares of the balance differ from row to row, so then the
money-weighted return decides. Figures that are printed alike are a tie. A ruined account
ranks below all others. With inflation, money is averaged over markets or paths in that of each
one's opening.
"""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Generic, Literal, NamedTuple, TypeVar, cast

from mtportfolio.options.flows import pays_shares
from mtportfolio.storage.simulation import SimulationSummary, simulated_rows
from mtportfolio.storage.summaries import (
    ComparisonSummary,
    DecidingFigure,
    Entry,
    Identity,
    MarketSummary,
    StoredOptions,
    StoredVerdict,
)

TIE = 0.0005  # A smaller gap in annual log growth prints as 0.0 points.
_MOSTLY_LONG = 0.5  # With this net exposure, it is the market that beats cash.

Basis = Literal["growth", "money", "money-weighted return"]
Row = TypeVar("Row", bound=Hashable)


def outcome(gap: float) -> int:
    """1 for a win, −1 for a loss and 0 for a tie, from a gap in annual log growth."""
    if gap >= TIE:
        return 1
    if gap <= -TIE:
        return -1
    return 0


def is_contender(entry: Identity) -> bool:
    """Whether somebody could have held a strategy, so that it may be ranked and tested."""
    return not entry["hindsight"] and not entry.get("is_index")


def basis_of(options: StoredOptions) -> Basis:
    """What a run with these options is judged by."""
    if not options["flows"]:
        return "growth"
    return "money-weighted return" if pays_shares(options["flows"]) else "money"


class Score(NamedTuple):
    """The figures that can decide. `growth` is annual log growth over a rate that rows share."""

    growth: float
    unpaid: float = 0.0
    final_balance: float = 0.0
    money_weighted_return: float = -1.0
    ruined: float = 0.0  # The share of its markets or paths in which it was

    def exact(self, basis: Basis) -> tuple[float, ...]:
        """The figures that count, in the order in which they do. Higher is better."""
        return -self.ruined, *self._deciding(basis)

    def _deciding(self, basis: Basis) -> tuple[float, ...]:
        if basis == "money":
            return -self.unpaid, self.final_balance
        return (self.growth,) if basis == "growth" else (self.money_weighted_return,)

    def printed(self, basis: Basis) -> tuple[float, ...]:
        """The same as they are printed: money to four figures or in whole units, rates to 0.1%."""
        if basis == "money":
            return -self.ruined, *map(_printed_money, self._deciding(basis))
        return -self.ruined, *(round(100 * rate, 1) for rate in self._deciding(basis))


def _printed_money(amount: float) -> float:
    return round(amount, 0) if abs(amount) >= 1000 else float(f"{amount:.4g}")


def lead_of(basis: Basis, score: Score, other: Score) -> int:
    """1 if a score is ahead of another, −1 if it is behind, and 0 for a tie."""
    own = score.printed(basis)
    theirs = other.printed(basis)
    return (own > theirs) - (own < theirs)


def mean_score(scores: Iterable[Score]) -> Score:
    """The mean of each figure."""
    return Score(*map(fmean, zip(*scores, strict=True)))


@dataclass(frozen=True)
class Verdict(Generic[Row]):
    """The order of some rows.

    Attributes:
        scores: Every row's, best first. The rows that nobody could have held come last.
        contenders: The others, best first.
    """

    basis: Basis
    scores: dict[Row, Score]
    contenders: list[Row]

    def lead(self, row: Row, other: Row) -> int:
        """1 if a row is ahead of another, −1 if it is behind, and 0 for a tie."""
        return lead_of(self.basis, self.scores[row], self.scores[other])

    def ranks(self, among: Collection[Row] | None = None) -> dict[Row, int | None]:
        """The place of each row, or of each that a table shows, best first. Ties share one."""
        rows = [row for row in self.scores if among is None or row in among]
        printed = {
            row: self.scores[row].printed(self.basis) for row in self.contenders if row in rows
        }
        order = sorted(printed.values(), reverse=True)
        return {row: order.index(printed[row]) + 1 if row in printed else None for row in rows}

    def rivals(self, benchmark: Row) -> list[Row]:
        """The contenders that somebody could have held in place of the benchmark, best first."""
        return [row for row in self.contenders if row != benchmark]

    @property
    def winners(self) -> list[Row]:
        """The contenders in first place."""
        return [row for row, rank in self.ranks().items() if rank == 1]

    @property
    def decided_by(self) -> DecidingFigure:
        """The figure that sets the winners apart from the next contender."""
        if self.basis != "money":
            return "edge" if self.basis == "growth" else "money_weighted_return"
        leaders = self.contenders[: len(self.winners) + 1]
        unpaid = {self.scores[row].printed(self.basis)[1] for row in leaders}
        return "unpaid" if len(unpaid) > 1 else "final_balance"


def judge(basis: Basis, scores: Mapping[Row, Score], contenders: Collection[Row]) -> Verdict[Row]:
    """Put rows in order. Only the `contenders` can win."""

    def merit(row: Row) -> tuple[object, ...]:
        return row in contenders, scores[row].printed(basis), scores[row].exact(basis)

    order = sorted(scores, key=merit, reverse=True)
    return Verdict(
        basis, {row: scores[row] for row in order}, [row for row in order if row in contenders]
    )


def rows_of(summary: MarketSummary) -> dict[str, Entry]:
    """A run's strategies, and its benchmark if that is not among them.

    Such a benchmark has only its wealth and its money. Earlier releases did not save its money, so
    it is left out where that decides.
    """
    rows = dict(summary["strategies"])
    figures = summary.get("benchmark_figures")
    if figures and (basis_of(summary["options"]) == "growth" or "final_balance" in figures):
        rows.setdefault(summary["benchmark"], cast(Entry, figures))
    return rows


def has_edge(entry: Entry) -> bool:
    """Whether a strategy's edge has a size. It has none if it or the benchmark was ruined."""
    return entry.get("edge", 0.0) is not None


def is_hedged(entry: Entry) -> bool:
    """Whether a book had so little net exposure that cash is its yardstick, and not a market."""
    return bool(entry.get("signed")) and entry["net_exposure"] < _MOSTLY_LONG


def _unpaid(entry: Entry, most_paid: float) -> float:
    """Earlier releases did not save this. How much less than others it paid gives the order."""
    if "unpaid" in entry:
        return entry["unpaid"] or 0.0
    return most_paid - (entry.get("paid_out") or 0.0)


def is_in_real_money(markets: Collection[MarketSummary]) -> bool:
    """Whether money is averaged over these markets after inflation. One market needs no mean."""
    return len(markets) > 1 and all(one["options"].get("inflation") is not None for one in markets)


def scores_of(
    rows: Mapping[str, Entry], years: float, over: str | None = None, real: bool = False
) -> dict[str, Score]:
    """The score of each row of a run that lasted so many years, with growth `over` one of them.

    If `real`, its money is that of the opening.
    """
    growth = {label: entry["log_wealth"] / years for label, entry in rows.items()}
    base = 0.0 if over is None else growth.get(over, 0.0)
    most_paid = max(entry.get("paid_out") or 0.0 for entry in rows.values())
    scores = {}
    for label, entry in rows.items():
        balance = entry.get("real_final_balance") if real else entry.get("final_balance")
        rate = entry.get("money_weighted_return")
        scores[label] = Score(
            growth=growth[label] - base,
            unpaid=(entry.get("real_unpaid") or 0.0) if real else _unpaid(entry, most_paid),
            final_balance=math.inf if balance is None else balance,  # Beyond a float's range
            money_weighted_return=-1.0 if rate is None or math.isnan(rate) else rate,
            ruined=float(entry.get("ruined") is not None),
        )
    return scores


def verdict_of(markets: Sequence[MarketSummary]) -> Verdict[str]:
    """The verdict on a run's rows in one market, or on their mean scores in several."""
    real = is_in_real_money(markets)
    each = [scores_of(rows_of(one), one["years"], one["benchmark"], real) for one in markets]
    scores = {label: mean_score(own[label] for own in each) for label in each[0]}
    contenders = [label for label, entry in rows_of(markets[0]).items() if is_contender(entry)]
    return judge(basis_of(markets[0]["options"]), scores, contenders)


def verdict_over_paths(summary: SimulationSummary) -> Verdict[str]:
    """The verdict on a simulation's rows, from their mean scores over its paths."""
    rows = {label: row for label, row in simulated_rows(summary).items() if row["score"]}
    scores = {}
    for label, row in rows.items():
        figures = (row["score"][name] for name in Score._fields)
        # A balance beyond the range of a float is stored as null.
        scores[label] = Score(*(math.inf if figure is None else figure for figure in figures))
    contenders = [label for label, row in rows.items() if is_contender(cast(Identity, row))]
    return judge(basis_of(summary["options"]), scores, contenders)


def verdict_across(summary: ComparisonSummary) -> Verdict[str]:
    """The verdict on a comparison's rows over all its markets."""
    return verdict_of(list(summary["markets"].values()))


def stored(verdict: Verdict[str]) -> StoredVerdict:
    """A verdict as a summary holds it, for scripts."""
    return StoredVerdict(
        winners=verdict.winners, order=verdict.contenders, decided_by=verdict.decided_by
    )
