"""The sources that a multitask strategy learns from, and never trades."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.market.clock import Clock, Days
from mtportfolio.market.market import Market, fingerprint
from mtportfolio.market.tasks import Tasks

_MADE_UP_SPREAD = 0.3  # Far more than real returns have, so that any leak moves a weight


@dataclass(frozen=True, eq=False)
class BorrowedMarket:
    """Another market.

    Attributes:
        ends: The day by whose close each of its periods has ended.
        remembered: Its evidence under the terms that have been asked for so far.
    """

    name: str
    ends: Days
    market: Market
    clock: Clock
    tasks: Tasks
    remembered: dict[Any, Any] = field(default_factory=dict, repr=False)

    def digest(self) -> str:
        """A digest of all that can be borrowed from it."""
        parts = (fingerprint(self.market), self.ends.tolist(), sorted(self.tasks.groups.values()))
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def scrambled(self, day: int, random: np.random.Generator) -> "BorrowedMarket":
        """The same source with made-up returns in the periods that end on this day or later."""
        real = self.market.relatives
        made_up = np.exp(random.normal(0, _MADE_UP_SPREAD, real.shape))
        replaced = (self.ends >= day)[:, None] & real.notna().to_numpy()
        relatives = pd.DataFrame(np.where(replaced, made_up, real), real.index, real.columns)
        return replace(self, market=replace(self.market, relatives=relatives), remembered={})


@dataclass(frozen=True, eq=False)
class BorrowedTable:
    """Evidence on the market slots that was worked out beforehand.

    Attributes:
        ends: The last day of each row.
        years, gradients, squares: Each row's sums, as in `learn.borrowing.Evidence`.
    """

    name: str
    ends: Days
    years: Array
    gradients: Array
    squares: Array

    def digest(self) -> str:
        """A digest of all that can be borrowed from it."""
        table = np.column_stack([self.ends, self.years, self.gradients, self.squares])
        return hashlib.sha256(table.astype("<f8").tobytes()).hexdigest()

    def scrambled(self, day: int, random: np.random.Generator) -> "BorrowedTable":
        """The same source with made-up gradients in the rows that end on this day or later."""
        made_up = random.normal(0, _MADE_UP_SPREAD, self.gradients.shape)
        replaced = (self.ends >= day)[:, None]
        return replace(self, gradients=np.where(replaced, made_up, self.gradients))


Source: TypeAlias = BorrowedMarket | BorrowedTable
