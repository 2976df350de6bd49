"""All the options that say how a market is grouped and traded, as one class."""

from dataclasses import dataclass

from mtportfolio.errors import InputError, as_typed
from mtportfolio.options.costs import CostKeywords, CostOptions
from mtportfolio.options.limits import LimitKeywords, LimitOptions
from mtportfolio.options.money import MoneyKeywords, MoneyOptions
from mtportfolio.options.strategies import StrategyKeywords, StrategyOptions
from mtportfolio.options.timing import TimingKeywords, TimingOptions
from mtportfolio.options.yardsticks import YardstickKeywords, YardstickOptions


@dataclass(frozen=True)
class TradingOptions(
    YardstickOptions, MoneyOptions, LimitOptions, TimingOptions, CostOptions, StrategyOptions
):
    """How a market is grouped and traded. The options of the last base are listed first."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if None not in (self.aum, self.initial) and self.aum != self.initial:
            raise InputError(
                f"{as_typed('--initial')} and {as_typed('--aum')} are both the opening balance. "
                "Give one."
            )

    @property
    def opening_balance(self) -> float | None:
        """The money that is invested at the start, if the run is counted in money."""
        return self.initial if self.aum is None else self.aum


class TradingKeywords(
    StrategyKeywords,
    CostKeywords,
    TimingKeywords,
    LimitKeywords,
    MoneyKeywords,
    YardstickKeywords,
    total=False,
):
    """The same options, as editors and type checkers see them. A table is a file or an object."""
