"""The contents of `summary.json`, as types. At run time each is a plain dict.

A key is `NotRequired` if only some runs have it: it may need an option or a report, or be missing
from a run that an earlier release saved. `docs/reference/runs.md` explains each key.
"""

from typing import Any, Final, Literal, NotRequired, TypedDict

from mtportfolio.notices import NoticeKeys

Number = float | None  # None where a figure is undefined or infinite, or does not apply
Parameters = dict[str, Any]


class Share(TypedDict):
    """The asset or group with the largest share of something."""

    name: str
    share: float


# With more of its book waiting for volume on average, an account does not hold its strategy.
MOST_UNFILLED = 0.1

# What ends a capacity: the edge is gone, or the strategy's or the benchmark's book is unfilled.
CapacityEnd = Literal["edge", "volume", "benchmark volume"]


class Rerun(TypedDict):
    """A strategy's result on other terms."""

    fee_bps: float
    lag: int
    aum: NotRequired[float]
    final_wealth: Number
    edge: Number
    edge_over_cash: NotRequired[Number]  # If leverage is allowed
    unfilled: NotRequired[float]  # The mean share of the book that waited for volume, under a cap


class AtSigma(TypedDict):
    """A multitask strategy's result with b held fixed."""

    sigma: float
    b: Number
    final_wealth: Number


class Regret(TypedDict, total=False):
    """The log growth given up to each task's best constant mix of slots."""

    total: float
    by_task: dict[str, float]
    certificate: float
    bound: Number


class Limits(TypedDict, total=False):
    """Counts of rebalances, and what the limits cost. `bound` has a count for each option."""

    rebalances: int
    bound: dict[str, int]
    left_in_cash: int
    breaches: int
    wealth_without: Number
    cost: Number


class Audit(TypedDict, total=False):
    """The replay in vectorbt."""

    final_wealth: Number
    final_balance: Number
    difference: Number


class WithCapital(TypedDict, total=False):
    """The replay in whole shares."""

    capital: Number
    final_value: float
    final_wealth: Number
    orders: int
    fees: float


class SlotFigures(TypedDict):
    """A slot in one task, or its means over `tasks`."""

    mean_weight: Number
    last_weight: Number
    growth_over_hold: Number
    tasks: NotRequired[int]
    tasks_ahead: NotRequired[int]


class SharingStep(TypedDict):
    """A learner's final wealth before and after one step of sharing, and the gap in growth."""

    before: Number
    after: Number
    gap: float
    gap_low: Number
    gap_high: Number


class BorrowedSlot(TypedDict):
    """A slot's annual return over hold's, in a source and in the user's own market."""

    borrowed: Number
    own: Number


class BorrowedSource(TypedDict):
    """A source that a strategy learnt from. `sigma` and `weight` are those of the last period."""

    years: float
    sigma: float
    weight: float
    mean_weight: float
    slots: dict[str, BorrowedSlot]


SignalVerdict = Literal["works", "spread disagrees", "could be luck", "no evidence", "untested"]


class SignalEntry(TypedDict):
    """How well a signal foresaw returns. The horizons are numbers of periods."""

    ic: Number
    ic_t: Number
    spread: Number
    spread_t: Number
    turnover: Number
    critical_t: float
    verdict: SignalVerdict
    ic_by_horizon: dict[str, Number]
    ic_margin_by_horizon: NotRequired[dict[str, Number]]  # Half of each 95% interval
    ic_by_group: dict[str, Number]


class FactorFit(TypedDict):
    """The regression of a strategy's excess returns on some factors."""

    alpha: Number
    alpha_t: Number
    loadings: dict[str, Number]
    loadings_t: dict[str, Number]
    r_squared: Number
    observations: int
    lags: int


class Identity(TypedDict):
    """What a strategy is, whatever the market."""

    strategy: str
    about: NotRequired[str]
    parameters: Parameters
    hindsight: bool
    is_index: NotRequired[bool]
    lagged: NotRequired[bool]
    multitask: bool
    reads_slots: NotRequired[bool]  # Whether it is multitask, or has a member that is


# The keys of an account in money, which are null in a run with no opening balance
MONEY_KEYS: Final = (
    "opening_balance",
    "paid_in",
    "paid_out",
    "unpaid",
    "final_balance",
    "money_weighted_return",
    "depleted",
)
# The keys that only a run with inflation or an annual fee has
PLAN_KEYS: Final = (
    "real_cagr",
    "real_final_balance",
    "real_unpaid",
    "annual_fee_paid",
    "annual_fee_in_money",
)


class OtherTiming(TypedDict):
    """The result of a table of weights, if its rows were dated in the other way."""

    weights_dated: str
    final_wealth: Number
    cagr: Number


class Findings(TypedDict, total=False):
    """The figures of a strategy that need an option, further runs or the other strategies."""

    opening_balance: Number
    paid_in: Number
    paid_out: Number
    unpaid: Number
    final_balance: Number
    money_weighted_return: Number
    depleted: str | int | None  # A date, or the number of a period
    last_depleted: str | int  # Only if it was refilled, and ran out again
    real_cagr: Number
    real_final_balance: Number
    real_unpaid: Number
    annual_fee_paid: Number  # Per unit staked
    annual_fee_in_money: Number
    signed: bool  # Whether it was ever short or in debt. It and the next need `max_leverage`.
    borrow_paid: Number  # Per unit staked, as the next four are
    interest_paid: Number
    long_gain: Number
    short_gain: Number
    cash_gain: Number
    gross_exposure: float  # A mean, as the net one is
    max_gross_exposure: float
    net_exposure: float
    margin_calls: int
    ruined: str | int | None  # A date, or the number of a period
    edge_over_cash: Number
    edge_over_cash_low: Number
    edge_over_cash_high: Number
    no_lag_wealth: Number
    other_timing: OtherTiming | None
    fair_edge: NotRequired[Number]  # Only in runs that were stored before 0.3.0
    rank: int | None
    edge: Number  # Every edge is None if either side was ruined.
    edge_low: Number
    edge_high: Number
    deflated_sharpe: Number
    deflated_sharpe_vs_benchmark: Number
    beta: Number
    alpha: Number
    tracking_error: Number
    information_ratio: Number
    sortino: Number
    calmar: Number
    factors: FactorFit | None
    other_lag: Rerun
    break_even_fee_bps: Number
    break_even_fee_over_cash_bps: Number  # This and the next are for a book that is hedged.
    capacity_over_cash: Number
    by_fee: list[Rerun]
    by_lag: list[Rerun]
    by_aum: list[Rerun]
    impact_paid: Number
    capacity: Number
    capacity_ended_by: CapacityEnd
    capacity_over_cash_ended_by: CapacityEnd
    limits: Limits
    top_asset: Share | None
    top_group: Share | None
    edge_within: float
    edge_between: float
    equal_slots_wealth: Number
    by_sigma: list[AtSigma]
    regret: Regret | None
    borrowed: dict[str, BorrowedSource]
    steps: dict[str, SharingStep]  # "groups" if several tasks learn, and "borrowing"
    signal_slots: dict[str, SlotFigures]
    audit: Audit
    with_capital: WithCapital


class Entry(Identity, Findings):
    """One strategy on one market."""

    final_wealth: Number
    cagr: Number
    log_wealth: float
    volatility: Number
    sharpe: Number
    max_drawdown: float
    turnover: float
    fees_paid: Number
    task_wealth: dict[str, Number] | None
    largest_group: Share | None
    sigma: Number
    b: Number


def add_findings(entry: Findings, more: Findings) -> None:
    """Add some figures to an entry. mypy allows `update` only between dicts of one type."""
    entry.update(more)


class Standing(Identity):
    """One strategy over all the markets of a comparison.

    It also has the keys of an `Entry`, which are null unless there is just one market.
    """

    rank: int | None
    mean_edge: Number  # These three are None after a ruin in any market.
    median_edge: Number
    worst_edge: Number
    won: int
    median_turnover: float


class SharingGap(TypedDict):
    """A learner that shares, against the same learner at one end of b."""

    strategy: str
    against: str
    end: Literal["alone", "pooled"]
    gap: float
    gap_low: Number
    gap_high: Number
    like_for_like: bool


class WeightLimits(TypedDict):
    """The limits on weights as they were read, whatever form they were given in."""

    asset_max: dict[str, float]
    group_min: dict[str, float]
    group_max: dict[str, float]


class StoredOptions(TypedDict):
    """The trading options that reports read by name. A summary has all the others too."""

    tasks: object
    slots: str
    learn_from: list[object]
    add_slot: list[object]
    graph: object
    signals: list[object]
    fee_bps: float
    asset_fees: object
    lag: int
    rebalance: str | int
    cash_rate: Number
    max_leverage: Number
    borrow_fee: object
    margin_spread: float
    risk_free: object
    index: object
    delist_after: int
    delist_haircut: float
    aum: Number
    max_weight: object
    group_limits: object
    max_group_weight: Number
    initial: Number
    flows: object
    flows_at: NotRequired[str]
    inflation: NotRequired[object]
    annual_fee: NotRequired[float]
    weights_dated: str
    group_weights: object
    trade_from: str | None


def is_in_money(options: StoredOptions) -> bool:
    """Whether the user asked what became of some money. A fund's AUM alone is only its size."""
    return options["initial"] is not None or options["flows"] is not None


DecidingFigure = Literal["edge", "unpaid", "final_balance", "money_weighted_return"]


class StoredVerdict(TypedDict):
    """Who won. `order` has all that somebody could have held, the benchmark among them."""

    winners: list[str]
    order: list[str]
    decided_by: DecidingFigure


class Stamp(NoticeKeys):
    """What every summary of a run says of itself."""

    format: int
    kind: str
    version: str
    options: StoredOptions


class Header(Stamp):
    """What every backtest, comparison and sweep adds to that."""

    sources: NotRequired[list[str]]
    command: NotRequired[str | None]
    benchmark: str
    benchmark_hindsight: bool
    verdict: NotRequired[StoredVerdict]


class Span(TypedDict):
    """A stretch of periods, whose dates are None if the data has none."""

    periods: int
    start: str | None
    end: str | None
    years: float


class MarketInputs(Stamp, Span):
    """The market of a run, and how it was grouped."""

    market: str
    fingerprint: str
    data_fingerprint: str
    opening: str | None
    periods_per_year: float
    assets: list[str]
    tasks: dict[str, list[str]]
    turns: str | None


class MarketSummary(Header, MarketInputs):
    """A backtest, or one market of a comparison."""

    fair_benchmark: NotRequired[object]  # Only in runs that were stored before 0.3.0
    strategies: dict[str, Entry]
    benchmark_figures: NotRequired[dict[str, Any]]  # Its wealth and money, if it has no entry
    weight_limits: NotRequired[WeightLimits]
    sharing: NotRequired[list[SharingGap]]
    signals: NotRequired[dict[str, SignalEntry]]
    spa_p_value: NotRequired[Number]


class ComparisonSummary(Header):
    """A comparison. It also has the keys of a `MarketSummary`, null unless there is just one."""

    strategies: dict[str, Standing]
    leaderboard: list[dict[str, Any]]  # The rows of leaderboard.csv
    markets: dict[str, MarketSummary]
    windows: NotRequired[Number]
    spa_p_value: Number


Selection = TypedDict("Selection", {"from": str, "cell": Parameters})


class BestCell(TypedDict):
    """The cell that grew most. It also has the metrics of an `Entry`."""

    cell: Parameters
    deflated_sharpe: Number


class SweepSummary(MarketSummary):
    """A sweep. Its own span is the one after the first fold."""

    swept: Span
    strategy: str
    grid: dict[str, str]
    cells: int
    trials: int
    folds: int
    selections: list[Selection]
    hindsight_best: BestCell


RunSummary = MarketSummary | ComparisonSummary | SweepSummary
