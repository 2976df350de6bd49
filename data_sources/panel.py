"""What sources and dated side tables are read into, before they are lined up with each other."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from mtportfolio.data_sources.files.hints import Hints
from mtportfolio.notices import Notice


@dataclass(frozen=True)
class Panel:
    """The numbers of one source, as written.

    Attributes:
        place: The source, as messages name it.
        values: A row for each date or period, oldest first, and a column for each asset.
        kind: What the numbers are: prices, returns, percent or relatives.
        closes: Unadjusted closes, for those assets whose `values` are adjusted.
        volume: The money traded in each asset on each row, in its own currency, where known.
        unclear_volume: The error for any use of the volume, if the source does not show its unit.
        used: The names of the columns that were picked from among others.
        lines: The line of the source on which a date is written, where known.
        numbers: For undated data, the labels that the source gives its rows, if any.
        opening: For returns, the date of the prices before the first of them, if known.
        currencies: The currency of each asset that has a known one.
        sectors: Each asset's sector, if the source knows them.
        notices: What was assumed or left out.
        trusted: Whether the numbers are known to be sound, and need no checks.
        layout: How a file or a data frame sets out its numbers, in words.
        hints: What the user said about it after a `#`.
        first_day_of: The period on whose first days the rows are dated, for `check_dating`.
        survivorship: Whether failed assets are missing, to be said if the panel is traded.
    """

    place: str
    values: pd.DataFrame
    kind: str
    closes: pd.DataFrame | None = None
    volume: pd.DataFrame | None = None
    used: tuple[str, ...] = ()
    lines: pd.Series | None = None
    numbers: pd.Index | None = None
    opening: pd.Timestamp | None = None
    currencies: dict[str, str] = field(default_factory=dict)
    sectors: dict[str, str] | None = None
    notices: tuple[Notice, ...] = ()
    trusted: bool = False
    layout: str = ""
    hints: Hints = field(default_factory=Hints)
    first_day_of: str | None = None
    unclear_volume: str | None = None
    survivorship: Notice | None = None

    @property
    def dated(self) -> bool:
        """Whether the rows have dates."""
        return isinstance(self.values.index, pd.DatetimeIndex)

    def with_frames(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> Self:
        """The panel with the same change made to its values, its closes and its volume."""
        return replace(
            self,
            values=change(self.values),
            closes=None if self.closes is None else change(self.closes),
            volume=None if self.volume is None else change(self.volume),
        )


@dataclass(frozen=True)
class DatedTable:
    """A side table by date and name.

    Attributes:
        values: Finite numbers with a row for each date or period, oldest first, and NaN for blanks.
        hints: What the user said after the `#`.
        percent: Whether the numbers had percent signs, and are now fractions.
        french: Whether the file is one of Kenneth French's, whose percentages are left as written.
        first_day_of: The period on whose first days the rows are dated, for `check_dating`.
        layout: How the table sets out its numbers, in words.
        used: The headings of the columns that were picked from among others.
        has_bars: Whether the values were picked from beside opens, highs or lows.
    """

    values: pd.DataFrame
    hints: Hints
    percent: bool = False
    french: bool = False
    first_day_of: str | None = None
    layout: str = ""
    used: tuple[str, ...] = ()
    has_bars: bool = False


def when(index: pd.Index, row: Any) -> str:
    """The date or period of a row, for a message."""
    label = index[row]
    return f"on {label:%Y-%m-%d}" if isinstance(index, pd.DatetimeIndex) else f"in period {label}"
