"""A mandate's fees, limits, shares of money and members, by the names of assets and groups."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.arrays import Limits
from mtportfolio.market.clock import Days
from mtportfolio.market.tasks import Tasks

Spells = Mapping[str, Sequence[tuple[int, int]]]


@dataclass(frozen=True, eq=False)
class Rules:
    """The checked options and side tables. What a mapping leaves out has no limit.

    Attributes:
        fees: The fee in basis points of each asset that has its own.
        caps: Each asset's largest weight.
        floors, ceilings: Each group's smallest and largest weight.
        budget, band: The turnover allowed in a year, and the smallest trade.
        group_shares: Each group's share of a multitask portfolio, if the user gave them.
        spells: The days on which each asset joined and left the universe, if that changes.
        tabulated: The names of those of these that came from side tables.
    """

    fees: Mapping[str, float] | None = None
    caps: Mapping[str, float] = field(default_factory=dict)
    floors: Mapping[str, float] = field(default_factory=dict)
    ceilings: Mapping[str, float] = field(default_factory=dict)
    budget: float = math.inf
    band: float = 0.0
    group_shares: Mapping[str, float] | None = None
    spells: Spells | None = None
    tabulated: tuple[str, ...] = ()

    @property
    def has_limits(self) -> bool:
        """Whether there is any limit."""
        return (
            bool(self.caps or self.floors or self.ceilings or self.band) or self.budget < math.inf
        )

    def without_limits(self) -> "Rules":
        """The other rules."""
        return Rules(self.fees, group_shares=self.group_shares, spells=self.spells)

    def with_fees_raised(self, bps: float) -> "Rules":
        """The rules with each asset's own fee moved by this much, but not below 0."""
        if self.fees is None or bps == 0:
            return self
        return replace(self, fees={asset: max(fee + bps, 0) for asset, fee in self.fees.items()})

    def tables(self) -> list[tuple[str, list[tuple[str, object]]]]:
        """The side tables, in a fixed order."""
        return [(name, sorted(getattr(self, name).items())) for name in sorted(self.tabulated)]

    def fees_of(self, assets: list[str], usual: float) -> Array:
        """Each asset's fee in basis points."""
        return np.array([(self.fees or {}).get(asset, usual) for asset in assets], float)

    def members(self, assets: list[str], days: Days) -> Array:
        """Whether each asset may be held from each day's close on."""
        eligible = np.zeros((len(days), len(assets)), bool)
        for j, asset in enumerate(assets):
            for spell in (self.spells or {}).get(asset, ()):
                eligible[slice(*days.searchsorted(spell)), j] = True
        return eligible

    def limits(self, assets: list[str], tasks: Tasks) -> Limits:
        """The limits of one account that holds these assets, and then its cash."""
        groups = {"": assets} if tasks.turns else tasks.groups
        column = {asset: j for j, asset in enumerate(assets)}
        members = [column[asset] for group in groups.values() for asset in group]
        return Limits(
            np.array([*(self.caps.get(asset, 1) for asset in assets), 1], float),
            np.array([*members, len(assets)], np.int64),
            np.cumsum([0, *map(len, groups.values())], dtype=np.int64),
            np.array([self.floors.get(name, 0) for name in groups], float),
            np.array([self.ceilings.get(name, 1) for name in groups], float),
            float(self.budget),
            float(self.band),
        )
