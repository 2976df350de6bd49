"""The columns of tables that have a row for each strategy, in the terminal and on pages."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from mtportfolio.reports.text.numbers import (
    Number,
    amount,
    chance,
    fixed,
    interval,
    money,
    percent,
    points,
    shortened,
    wealth,
    whole,
)
from mtportfolio.reports.text.phrases import is_lagged
from mtportfolio.storage.data import Summary


@dataclass(frozen=True)
class Field:
    """A column. `key` is a path into a strategy's entry, such as `regret.total`.

    A run may lack any key: it may be old, or large, or have been saved without a report.
    """

    title: str
    key: str
    write: Callable[[Number], str] = fixed
    meaning: str = ""

    def value(self, entry: Summary) -> Number:
        """The figure in an entry, if it is there."""
        *path, last = self.key.split(".")
        for key in path:
            entry = entry.get(key) or {}
        return entry.get(last)

    def text(self, summary: Summary, label: str) -> str:
        """The figure of one strategy, as it is written."""
        return self.write(self.value(summary["strategies"][label]))


class Interval(Field):
    """The interval whose ends are the keys that end in `_low` and `_high`."""

    def ends(self, entry: Summary) -> list[Number]:
        """The low end, the estimate and the high end."""
        return [entry.get(self.key.replace("_low", end)) for end in ("_low", "", "_high")]

    def text(self, summary: Summary, label: str) -> str:
        low, _, high = self.ends(summary["strategies"][label])
        return interval(low, high)


class AtOtherLag(Field):
    """A figure from a run at another lag, which says nothing where no lag is applied."""

    def value(self, entry: Summary) -> Number:
        return super().value(entry) if is_lagged(entry) and not entry.get("is_index") else None


@dataclass(frozen=True)
class Share(Field):
    """A name and its share."""

    letters: int = 18

    def text(self, summary: Summary, label: str) -> str:
        part = summary["strategies"][label].get(self.key.removesuffix(".share"))
        return f"{shortened(part['name'], self.letters)} {part['share']:.0%}" if part else "-"


@dataclass(frozen=True)
class Crossing(Field):
    """Where an edge is gone. That is 0 if it is never there, and null if it is never gone."""

    beyond: str = ""

    def text(self, summary: Summary, label: str) -> str:
        entry = summary["strategies"][label]
        if self.key not in entry or label == summary["benchmark"] or entry.get("is_index"):
            return "-"
        found = entry[self.key]
        return self.beyond if found is None else self.write(found) if found else "no edge"


def applicable(summary: Summary, fields: Iterable[Field], labels: Sequence[str]) -> list[Field]:
    """The fields that have something to say about one of these strategies."""
    return [one for one in fields if any(one.text(summary, label) != "-" for label in labels)]


def meanings(fields: Iterable[Field]) -> str:
    """What these fields mean."""
    return " ".join(field.meaning for field in fields if field.meaning)


def _paid(value: Number) -> str:
    return fixed(value, 3) if (value or 0) < 1 else wealth(value)


RANK = Field("Rank", "rank", whole)
FINAL = Field("Final wealth", "final_wealth", wealth)
NO_LAG = AtOtherLag(
    "No lag (idealised)",
    "no_lag_wealth",
    wealth,
    "No lag is final wealth from trading at the very close just seen, which nobody can.",
)
LARGEST_GROUP = Share(
    "Largest group",
    "largest_group.share",
    meaning="Largest group is its share of what was held at the end.",
)
TOP_GAINS = (
    Share("Gain from top asset", "top_asset.share"),
    Share(
        "Gain from top group",
        "top_group.share",
        meaning="Shares are of the gain before fees, and pass 100% where the rest lost money.",
    ),
)
CAGR = Field("CAGR", "cagr", percent, "CAGR is compound growth a year.")
VOLATILITY = Field("Volatility", "volatility", percent, "Volatility is annualised.")
SHARPE = Field(
    "Sharpe", "sharpe", fixed, "Sharpe is annual return over cash per unit of volatility."
)
DRAWDOWN = Field("Max drawdown", "max_drawdown", percent)
TURNOVER = Field(
    "Turnover a year",
    "turnover",
    lambda value: fixed(value, 1),
    "Turnover is purchases plus sales, in multiples of the account.",
)
FEES = Field("Fees paid", "fees_paid", _paid, "Fees paid are all costs, per unit first staked.")
EDGE = Field(
    "Edge", "edge", points, "Edge is annual log growth over the benchmark, in percentage points."
)
INTERVAL = Interval(
    "95% interval",
    "edge_low",
    meaning="Its interval comes from a block bootstrap, for each strategy on its own.",
)
FAIR = (
    Field(
        "Edge over fair benchmark",
        "fair_edge",
        points,
        "The edge over the fair benchmark, which also buys later listings, is the one that counts.",
    ),
    Interval("95% interval", "fair_edge_low", meaning=INTERVAL.meaning),
)
DEFLATED = Field(
    "Deflated Sharpe over cash",
    "deflated_sharpe",
    chance,
    "Deflated Sharpe over cash is the chance that a strategy truly beats cash, allowing for the "
    "number of trials. In a rising market it is high even for one that trails the benchmark.",
)
DEFLATED_ACTIVE = Field(
    "Deflated Sharpe over benchmark",
    "deflated_sharpe_vs_benchmark",
    chance,
    "Deflated Sharpe over benchmark is the chance that a strategy truly beats the benchmark, "
    "allowing for the number of trials.",
)
BREAK_EVEN = Crossing(
    "Break-even fee, bp",
    "break_even_fee_bps",
    lambda fee: fixed(fee, 1),
    "The break-even fee is the one nearest this run's at which the edge is gone.",
    "over 1,000",
)
IMPACT = Field(
    "Impact paid",
    "impact_paid",
    _paid,
    "Impact paid is the part of the fees paid that came from moving prices, per unit first staked.",
)
CAPACITY = Crossing(
    "Capacity",
    "capacity",
    money,
    "Capacity is the starting AUM at which the edge over the benchmark is gone.",
    "not reached",
)
SPLIT = (
    Field(
        "Within groups",
        "edge_within",
        points,
        "Within groups is the part of the edge from the choice of assets in each group, less all "
        "costs.",
    ),
    Field(
        "Between groups",
        "edge_between",
        points,
        "Between groups is the part from weighting the groups unlike the benchmark.",
    ),
)
AGAINST_MARKET = (
    Field("Beta", "beta", fixed, "Beta is how far a strategy moves when the yardstick moves by 1."),
    Field(
        "Alpha",
        "alpha",
        percent,
        "Alpha is the annual return that beta does not explain, and is not tested for luck.",
    ),
    Field(
        "Tracking error",
        "tracking_error",
        percent,
        "Tracking error is the annual volatility of the difference from the yardstick's returns.",
    ),
    Field(
        "Information ratio",
        "information_ratio",
        fixed,
        "The information ratio is the annual mean of that difference, over the tracking error.",
    ),
)
DOWNSIDE = (
    Field("Sortino", "sortino", fixed, "Sortino is Sharpe with only the losses counted as risk."),
    Field("Calmar", "calmar", fixed, "Calmar is CAGR over the maximum drawdown."),
)
YARDSTICKS = (*AGAINST_MARKET, *DOWNSIDE)
BOUNDS = (
    Field("Weight cap", "limits.bound.max_weight", whole),
    Field("Group limits", "limits.bound.group_limits", whole),
    Field("Turnover budget", "limits.bound.max_turnover", whole),
    Field("Minimum trade", "limits.bound.min_trade", whole),
    Field("Share of volume", "limits.bound.max_participation", whole),
)
LIMITS = (
    Field(
        "Rebalances",
        "limits.rebalances",
        whole,
        "Under each limit is the number of rebalances at which it changed the trade.",
    ),
    *BOUNDS,
    Field(
        "Cash left",
        "limits.left_in_cash",
        whole,
        "Cash left counts those at which some money could go nowhere.",
    ),
    Field(
        "Breaches",
        "limits.breaches",
        whole,
        "Breaches are periods in which a limit could not be kept.",
    ),
    Field(
        "Wealth without",
        "limits.wealth_without",
        wealth,
        "Wealth without is from a run with no limits on weights, turnover or the smallest trade.",
    ),
    Field(
        "Effect on growth",
        "limits.cost",
        lambda cost: points(cost and -cost),
        "Their effect is in points a year, and is negative where they cost money.",
    ),
)
AUDIT = (
    Field("In vectorbt", "audit.final_wealth", wealth, "vectorbt replays the same trades."),
    Field(
        "Largest relative difference",
        "audit.difference",
        lambda value: "-" if value is None else f"{value:.1e}",
    ),
)
WHOLE_SHARES = (
    Field("Capital", "with_capital.capital", amount),
    Field("Final value", "with_capital.final_value", amount),
    Field("Final wealth", "with_capital.final_wealth", wealth),
    Field("Orders", "with_capital.orders", whole),
    Field("Fees", "with_capital.fees", amount),
)
ACROSS_MARKETS = (
    Field("Mean edge", "mean_edge", points),
    Field("Median edge", "median_edge", points),
    Field("Worst edge", "worst_edge", points),
    Field("Won", "won", whole),
    Field("Median turnover", "median_turnover", TURNOVER.write),
)
SLOT_FIGURES = (
    Field("Mean weight", "mean_weight", percent),
    Field("Last weight", "last_weight", percent),
    Field(
        "Growth over hold",
        "growth_over_hold",
        points,
        "Growth over hold is what a slot alone earned over holding the task's assets, in points a "
        "year. It is not tested for luck, and among many slots some lead by chance.",
    ),
    Field("Tasks ahead of hold", "tasks_ahead", whole),
)
