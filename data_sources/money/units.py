"""Currencies, and the smaller units in which some exchanges quote prices, such as pence."""

from collections.abc import Iterable
from typing import NamedTuple


class Unit(NamedTuple):
    """A unit of money: the ISO code of its currency, and the part of that currency that it is."""

    currency: str
    part: float


# `GBp` differs from `GBP` only in its small letter, so the exact spelling is looked up first.
_SMALL_UNITS = {
    "GBp": Unit("GBP", 0.01),
    "GBX": Unit("GBP", 0.01),
    "ZAC": Unit("ZAR", 0.01),
    "ILA": Unit("ILS", 0.01),
    "USX": Unit("USD", 0.01),
    "KWF": Unit("KWD", 0.001),
}


def whole_unit(code: str) -> Unit:
    """What a code stands for: GBp is 0.01 GBP, and EUR is 1 EUR."""
    small = _SMALL_UNITS.get(code) or _SMALL_UNITS.get(code.upper())
    return small or Unit(code.upper(), 1.0)


def whole_currencies(codes: Iterable[str]) -> list[str]:
    """The currencies of these codes, each once and in order. Pence count as pounds."""
    return sorted({whole_unit(code).currency for code in set(codes)})
