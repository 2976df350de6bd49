"""What every source is read into, before sources are cut, checked and joined."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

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
