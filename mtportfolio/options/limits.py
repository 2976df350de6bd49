"""The options that say what an account may hold and trade: its limits and its overlays."""

from dataclasses import dataclass
from typing import Any, TypedDict

from mtportfolio.errors import InputError, as_typed
from mtportfolio.options.declare import Heading, Options, number_or_table, option


@dataclass(frozen=True)
class LimitOptions(Options):
    """What an account may hold and trade: its limits and its overlays."""

    max_weight: Any = option(
        None,
        "FRACTION|FILE",
        "The largest weight of any asset, or a file with columns asset,max.",
        heading=Heading.LIMITS,
        path="file",
        label="Maximum weight",
        form="%",
    )
    group_limits: Any = option(
        None,
        "FILE",
        "The range of each group's weight, in columns group,min,max.",
        heading=Heading.LIMITS,
        path="file",
        label="Group limits",
    )
    max_group_weight: float | None = option(
        None,
        "FRACTION",
        "The largest weight of any group.",
        heading=Heading.LIMITS,
        high=1,
        example="0.25 is 25%",
        label="Maximum group weight",
        form="%",
    )
    max_turnover: float | None = option(
        None,
        "NUMBER",
        "The purchases plus sales allowed in a year, in multiples of the account.",
        heading=Heading.LIMITS,
        label="Maximum turnover a year",
        phrase="turnover budget of {} a year",
    )
    min_trade: float | None = option(
        None,
        "FRACTION",
        "Skip trades smaller than this share of the portfolio, unless a larger one needs them.",
        heading=Heading.LIMITS,
        high=1,
        example="0.001 is 0.1%",
        label="Minimum trade",
        phrase="minimum trade of {}",
        form="%",
    )
    band: float | None = option(
        None,
        "FRACTION",
        "Rebalance only once some weight is further than this from its target.",
        heading=Heading.LIMITS,
        high=1,
        example="0.05 is 5 points",
        label="Rebalancing band",
        phrase="band of {}",
        form="%",
    )
    max_leverage: float | None = option(
        None,
        "NUMBER",
        "Allow short positions and debt, with longs plus shorts of up to this multiple of the "
        "account.",
        heading=Heading.LIMITS,
        low=1,
        high=100,
        example="2 allows 100% long and 100% short",
        label="Maximum leverage",
        phrase="leverage of up to {}",
    )
    maintenance_margin: float = option(
        0.25,
        "FRACTION",
        "The least that the account may be worth, as a share of its longs plus shorts. Below it, "
        "a margin call scales them down to --max-leverage.",
        heading=Heading.LIMITS,
        low=0.001,
        high=1,
        example="0.25 is 25%",
        label="Maintenance margin",
        form="%",
    )
    trend: int | None = option(
        None,
        "DAYS",
        "Hold cash in place of an asset whose price is below its mean over so many trading days.",
        heading=Heading.OVERLAYS,
        low=2,
        high=1e6,
        label="Trend filter, in days",
        phrase="trend filter of {} days",
    )
    target_volatility: float | None = option(
        None,
        "FRACTION",
        "Hold enough cash to keep a target's recent annual volatility down to this, or with "
        "--max-leverage borrow enough to bring it up.",
        heading=Heading.OVERLAYS,
        low=1e-6,
        high=2,
        example="0.1 is 10% a year",
        label="Target volatility",
        phrase="target volatility {}",
        form="%",
    )
    membership: Any = option(
        None,
        "FILE",
        "When each asset may be held, in columns asset,start,end.",
        heading=Heading.LIMITS,
        path="file",
        label="Membership",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "max_weight", number_or_table(self.max_weight))
        if self.max_leverage is None:
            return
        if self.max_leverage * self.maintenance_margin >= 1:
            raise InputError(
                f"{as_typed('--max-leverage', self.max_leverage)} would meet a margin call at "
                f"once. Keep it below {1 / self.maintenance_margin:g}, or lower "
                f"{as_typed('--maintenance-margin')}."
            )
        if self.group_limits is not None or self.max_group_weight is not None:
            raise InputError(
                f"{as_typed('--group-limits')} and {as_typed('--max-group-weight')} cannot be "
                f"used with {as_typed('--max-leverage')}. To be neutral in each group, give ranked "
                "or momentum within=group."
            )


class LimitKeywords(TypedDict, total=False):
    """The same options, as editors and type checkers see them."""

    max_weight: Any
    group_limits: Any
    max_group_weight: float | None
    max_turnover: float | None
    min_trade: float | None
    band: float | None
    max_leverage: float | None
    maintenance_margin: float
    trend: int | None
    target_volatility: float | None
    membership: Any
