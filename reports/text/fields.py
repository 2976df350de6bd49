"""The columns of tables that have a row for each strategy, in the terminal and on pages."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from mtportfolio.errors import as_typed
from mtportfolio.reports.text.answers import Gap, edge_of, edge_over_cash
from mtportfolio.reports.text.numbers import (
    MISSING,
    Number,
    amount,
    chance,
    fixed,
    interval,
    money,
    per_unit,
    percent,
    points,
    shortened,
    tenths,
    wealth,
    whole,
)
from mtportfolio.reports.text.phrases import capitalised, has_real_groups, is_lagged, limits_in
from mtportfolio.storage.summaries import (
    Entry,
    MarketSummary,
    Share,
    SlotFigures,
    Standing,
    StoredOptions,
)
from mtportfolio.storage.verdict import has_edge, is_hedged

Figures = TypeVar("Figures")


@dataclass(frozen=True)
class Measure(Generic[Figures]):
    """A column: how to read its number from a part of a summary, and how to write it."""

    title: str
    read: Callable[[Figures], Number]
    write: Callable[[Number], str] = fixed
    meaning: str = ""

    def written(self, figures: Figures) -> str:
        """The number in these figures, as text."""
        return self.write(self.read(figures))


class Field(Measure[Entry]):
    """A measure of one strategy on one market."""

    def text(self, summary: MarketSummary, label: str) -> str:
        """What the strategy's cell says. It is `MISSING` where the field does not apply."""
        return self.written(summary["strategies"][label])


class _Edge(Field):
    def text(self, summary: MarketSummary, label: str) -> str:
        if summary["strategies"][label].get("ruined") is not None:
            return "ruined"
        return super().text(summary, label)


@dataclass(frozen=True, kw_only=True)
class EdgeInterval(Field):
    """The interval around an edge, which `gap` finds in an entry."""

    gap: Callable[[Entry], Gap]

    def text(self, summary: MarketSummary, label: str) -> str:
        gap = self.gap(summary["strategies"][label])
        return interval(gap.low, gap.high)


@dataclass(frozen=True, kw_only=True)
class NamedShare(Field):
    """An asset's or a group's name, cut to some `letters`, and its share."""

    share_in: Callable[[Entry], Share | None]
    is_group: bool
    letters: int = 18

    def text(self, summary: MarketSummary, label: str) -> str:
        part = self.share_in(summary["strategies"][label])
        if part is None or (self.is_group and not has_real_groups(summary)):
            return MISSING
        return f"{shortened(part['name'], self.letters)} {part['share']:.0%}"


def _named_share(
    title: str, share_in: Callable[[Entry], Share | None], is_group: bool, meaning: str = ""
) -> NamedShare:
    def read(entry: Entry) -> Number:
        part = share_in(entry)
        return None if part is None else part["share"]

    return NamedShare(title, read, percent, meaning, share_in=share_in, is_group=is_group)


@dataclass(frozen=True, kw_only=True)
class Crossing(Field):
    """Where an edge is gone. That is 0 if it is never there, and null if it is never gone."""

    was_sought: Callable[[Entry], bool]
    never: str

    def text(self, summary: MarketSummary, label: str) -> str:
        entry = summary["strategies"][label]
        if not self.was_sought(entry) or label == summary["benchmark"] or entry.get("is_index"):
            return MISSING
        found = self.read(entry)
        if found is None:
            return self.never
        if found == 0:
            return "no edge"
        return self.write(found)


class _NoLag(Field):
    """Final wealth at lag 0, which says nothing if it is every strategy's own final wealth."""

    def text(self, summary: MarketSummary, label: str) -> str:
        for entry in summary["strategies"].values():
            if self.written(entry) not in (MISSING, wealth(entry["final_wealth"])):
                return super().text(summary, label)
        return MISSING


def applicable(
    summary: MarketSummary, fields: Iterable[Field], labels: Sequence[str]
) -> list[Field]:
    """The fields that have something to say about one of these strategies."""
    return [one for one in fields if any(one.text(summary, label) != MISSING for label in labels)]


def meanings(fields: Iterable[Measure[Figures]]) -> str:
    """What these fields mean."""
    return " ".join(field.meaning for field in fields if field.meaning)


def sharpe(options: StoredOptions) -> Field:
    """The Sharpe ratio, whose meaning says what rate it is over."""
    if options["risk_free"] is not None:
        rate = "the risk-free rate"
    elif options["cash_rate"]:
        rate = f"cash at {options['cash_rate']:.2%} a year"
    else:
        rate = f"0%, which flatters calm strategies (see {as_typed('--risk-free')})"
    return replace(SHARPE, meaning=f"Sharpe is the return per unit of volatility over {rate}.")


def _feels_lag(entry: Entry) -> bool:
    return is_lagged(entry) and not entry.get("is_index")


def _no_lag_wealth(entry: Entry) -> Number:
    return entry.get("no_lag_wealth") if _feels_lag(entry) else None


def _edge_at_other_lag(entry: Entry) -> Number:
    if "other_lag" in entry and _feels_lag(entry):
        return entry["other_lag"]["edge"]
    return None


def edge_at_other_lag(summary: MarketSummary) -> Field:
    """The edge at lag 0, or at lag 1 in a run that has none."""
    lag = 1 if summary["options"]["lag"] == 0 else 0
    return _Edge(f"Edge at lag {lag}", _edge_at_other_lag, points)


def _faces_benchmark(entry: Entry) -> bool:
    """Whether it tells anything to know where a strategy's edge over the benchmark ends."""
    return has_edge(entry) and not is_hedged(entry)


def _final_wealth(entry: Entry) -> Number:
    return entry["final_wealth"] if entry.get("ruined") is None else 0.0


GROWTH_OF_ONE = "Growth of 1"  # The heading of final wealth, where it stands beside a sum of money
FINAL = Field("Final wealth", _final_wealth, wealth)
NO_LAG = _NoLag(
    "No lag (idealised)",
    _no_lag_wealth,
    wealth,
    "No lag is final wealth from trading at the very close just seen, which nobody can.",
)


def _if_decided(entry: Entry) -> Number:
    other = entry.get("other_timing")
    return None if other is None else other["final_wealth"]


IF_DECIDED = Field(
    "If traded after its date",
    _if_decided,
    wealth,
    "A table's rows are taken as held on their dates. If each was made from its date's close, the "
    "true final wealth is the one traded after its date.",
)
LARGEST_GROUP = _named_share(
    "Largest group",
    lambda entry: entry["largest_group"],
    is_group=True,
    meaning="Largest group is its share of what was held at the end.",
)
TOP_GAINS = (
    _named_share(
        "Top asset before costs",
        lambda entry: entry.get("top_asset"),
        is_group=False,
        meaning="Shares are of the gain per unit staked, before costs, so the top one need not "
        "lead the tables of net gains. They pass 100% where the rest lost money.",
    ),
    _named_share("Top group before costs", lambda entry: entry.get("top_group"), is_group=True),
)
CAGR = Field("CAGR", lambda entry: entry["cagr"], percent, "CAGR is compound growth a year.")
REAL_CAGR = Field(
    "Real CAGR", lambda entry: entry.get("real_cagr"), percent, "Real CAGR is after inflation."
)
VOLATILITY = Field(
    "Volatility", lambda entry: entry["volatility"], percent, "Volatility is annualised."
)
SHARPE = Field("Sharpe", lambda entry: entry["sharpe"], fixed)
DRAWDOWN = Field("Max drawdown", lambda entry: entry["max_drawdown"], percent)
TURNOVER = Field(
    "Turnover a year",
    lambda entry: entry["turnover"],
    tenths,
    "Turnover is purchases plus sales, in multiples of the account.",
)
FEES = Field(
    "Fees paid",
    lambda entry: entry["fees_paid"],
    per_unit,
    "Fees paid are all costs of trading, per unit first staked.",
)
EDGE = _Edge(
    "Edge",
    lambda entry: entry.get("edge"),
    points,
    "Edge is annual log growth over the benchmark, in percentage points.",
)
EDGE_OVER_CASH = Field(
    "Edge over cash",
    lambda entry: entry.get("edge_over_cash"),
    points,
    "The edge over cash is annual log growth, in points.",
)
INTERVAL = EdgeInterval(
    "95% interval",
    lambda entry: entry.get("edge_low"),
    points,
    "Its interval comes from a block bootstrap, for each strategy on its own.",
    gap=edge_of,
)
INTERVAL_OVER_CASH = EdgeInterval(
    "95% interval", lambda entry: entry.get("edge_over_cash_low"), points, gap=edge_over_cash
)
DEFLATED = Field(
    "Deflated Sharpe over benchmark",
    lambda entry: entry.get("deflated_sharpe_vs_benchmark"),
    chance,
    "Deflated Sharpe over benchmark is the chance that a strategy's true lead is above the best "
    "that luck would give so many trials. A low one does not say that the strategy trails.",
)
BREAK_EVEN = Crossing(
    "Break-even fee, bp",
    lambda entry: entry.get("break_even_fee_bps"),
    tenths,
    "The break-even fee is the one nearest this run's at which the edge over the benchmark is "
    "gone.",
    was_sought=lambda entry: "break_even_fee_bps" in entry and _faces_benchmark(entry),
    never="over 1,000",
)
BREAK_EVEN_OVER_CASH = replace(
    BREAK_EVEN,
    title="Break-even fee over cash, bp",
    read=lambda entry: entry.get("break_even_fee_over_cash_bps"),
    meaning="For a book with little net exposure, the break-even fee is the one at which its edge "
    "over cash is gone.",
    was_sought=lambda entry: "break_even_fee_over_cash_bps" in entry,
)
BREAK_EVENS = (BREAK_EVEN, BREAK_EVEN_OVER_CASH)
IMPACT = Field(
    "Impact paid",
    lambda entry: entry.get("impact_paid"),
    per_unit,
    "Impact paid is the part of the fees paid that came from moving prices, per unit first staked.",
)
CAPACITY = Crossing(
    "Capacity",
    lambda entry: entry.get("capacity"),
    money,
    "Capacity is the starting AUM at which the edge over the benchmark is gone.",
    was_sought=lambda entry: "capacity" in entry and _faces_benchmark(entry),
    never="not reached",
)
CAPACITY_OVER_CASH = replace(
    CAPACITY,
    title="Capacity over cash",
    read=lambda entry: entry.get("capacity_over_cash"),
    meaning="For a book with little net exposure, capacity is the starting AUM at which its edge "
    "over cash is gone.",
    was_sought=lambda entry: "capacity_over_cash" in entry,
)
CAPACITIES = (CAPACITY, CAPACITY_OVER_CASH)
SPLIT = (
    Field(
        "Within groups",
        lambda entry: entry.get("edge_within"),
        points,
        "Within groups is the part of the edge from the choice of assets in each group, less all "
        "costs.",
    ),
    Field(
        "Between groups",
        lambda entry: entry.get("edge_between"),
        points,
        "Between groups is the part from weighting the groups unlike the benchmark.",
    ),
)
AGAINST_MARKET = (
    Field(
        "Beta",
        lambda entry: entry.get("beta"),
        fixed,
        "Beta is how far a strategy moves when the yardstick moves by 1.",
    ),
    Field(
        "Alpha",
        lambda entry: entry.get("alpha"),
        percent,
        "Alpha is the annual return that beta does not explain, and is not tested for luck.",
    ),
    Field(
        "Tracking error",
        lambda entry: entry.get("tracking_error"),
        percent,
        "Tracking error is the annual volatility of the difference from the yardstick's returns.",
    ),
    Field(
        "Information ratio",
        lambda entry: entry.get("information_ratio"),
        fixed,
        "The information ratio is the annual mean of that difference, over the tracking error.",
    ),
)
DOWNSIDE = (
    Field(
        "Sortino",
        lambda entry: entry.get("sortino"),
        fixed,
        "Sortino is Sharpe with only the losses counted as risk.",
    ),
    Field(
        "Calmar",
        lambda entry: entry.get("calmar"),
        fixed,
        "Calmar is CAGR over the maximum drawdown.",
    ),
)
YARDSTICKS = (*AGAINST_MARKET, *DOWNSIDE)


def _times_bound(title: str, key: str) -> Field:
    return Field(title, lambda entry: entry.get("limits", {}).get("bound", {}).get(key), whole)


def bounds(summary: MarketSummary) -> list[Field]:
    """How often each of a run's limits changed a trade. A title has the limit's value."""
    stated = limits_in(summary["options"])
    return [_times_bound(capitalised(text), key) for key, text in stated.items()]


def _effect_of_limits(entry: Entry) -> Number:
    cost = entry.get("limits", {}).get("cost")
    return None if cost is None else -cost


def limits(summary: MarketSummary) -> list[Field]:
    """What a run's limits did."""
    return [
        Field(
            "Rebalances",
            lambda entry: entry.get("limits", {}).get("rebalances"),
            whole,
            "Under each limit is the number of rebalances at which it changed the trade.",
        ),
        *bounds(summary),
        Field(
            "Cash left",
            lambda entry: entry.get("limits", {}).get("left_in_cash"),
            whole,
            "Cash left counts those at which some money could go nowhere.",
        ),
        Field(
            "Breaches",
            lambda entry: entry.get("limits", {}).get("breaches"),
            whole,
            "Breaches are periods in which a limit could not be kept.",
        ),
        Field(
            "Wealth without",
            lambda entry: entry.get("limits", {}).get("wealth_without"),
            wealth,
            "Wealth without is from a run with none of these limits.",
        ),
        Field(
            "Effect on growth",
            _effect_of_limits,
            points,
            "Their effect is in points a year, and is negative where they cost money.",
        ),
    ]


def _tiny(value: Number) -> str:
    return MISSING if value is None else f"{value:.1e}"


AUDIT = (
    Field(
        "In vectorbt",
        lambda entry: entry.get("audit", {}).get("final_wealth"),
        wealth,
        "vectorbt replays the same trades.",
    ),
    Field("Balance in vectorbt", lambda entry: entry.get("audit", {}).get("final_balance"), amount),
    Field(
        "Largest relative difference", lambda entry: entry.get("audit", {}).get("difference"), _tiny
    ),
)
WHOLE_SHARES = (
    Field("Capital", lambda entry: entry.get("with_capital", {}).get("capital"), amount),
    Field("Final value", lambda entry: entry.get("with_capital", {}).get("final_value"), amount),
    Field(GROWTH_OF_ONE, lambda entry: entry.get("with_capital", {}).get("final_wealth"), wealth),
    Field("Orders", lambda entry: entry.get("with_capital", {}).get("orders"), whole),
    Field("Fees", lambda entry: entry.get("with_capital", {}).get("fees"), amount),
)
ACROSS_MARKETS: tuple[Measure[Standing], ...] = (
    Measure("Mean edge", lambda standing: standing["mean_edge"], points),
    Measure("Median edge", lambda standing: standing["median_edge"], points),
    Measure("Worst edge", lambda standing: standing["worst_edge"], points),
    Measure("Beat benchmark", lambda standing: standing["won"], whole),
    Measure("Median turnover", lambda standing: standing["median_turnover"], tenths),
)
SLOT_FIGURES: tuple[Measure[SlotFigures], ...] = (
    Measure("Mean weight", lambda slot: slot["mean_weight"], percent),
    Measure("Last weight", lambda slot: slot["last_weight"], percent),
    Measure(
        "Growth over hold",
        lambda slot: slot["growth_over_hold"],
        points,
        "Growth over hold is what a slot alone earned over holding the task's assets, in points a "
        "year. It is not tested for luck, and among many slots some lead by chance.",
    ),
)
TASKS_AHEAD: Measure[SlotFigures] = Measure(
    "Tasks ahead of hold", lambda slot: slot.get("tasks_ahead"), whole
)
