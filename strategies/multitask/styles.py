"""What `--slots` names: the scores that assets are sorted by, and the slots made from them."""

from collections.abc import Iterable
from typing import NamedTuple

from mtportfolio.errors import unknown
from mtportfolio.market.clock import Clock
from mtportfolio.options import check_number

_KINDS = ("styles", "rank:LOOKBACK:BUCKETS", "position", "none")
_MAX_BUCKETS = 100
# Days of return or of volatility to sort by, and the speeds at which to follow the extreme thirds.
_SORTED_STYLES = (
    (1, False, (1.0,)),
    (5, False, (1.0, 0.3)),
    (21, False, (1.0, 0.2)),
    (252, False, (0.05,)),
    (63, True, (0.05,)),
)


class Score(NamedTuple):
    """Something to sort by. With no lookback all assets tie, which gives equal weights."""

    lookback: int
    volatility: bool
    signal: str | None = None  # The name of a user's signal, in place of past returns


class Slot(NamedTuple):
    """A bucket of a score, and how much of the way to it the slot moves in a period."""

    name: str
    score: int
    bucket: int
    speed: float


class SlotSet(NamedTuple):
    """The slots that are made by sorting. `traded` ones are paper-traded, and so see fees."""

    scores: list[Score]
    buckets: int
    slots: list[Slot]
    traded: bool


HOLD = Slot("hold", 0, 0, 0.0)


def per_period(speed: float, clock: Clock) -> float:
    """A speed for each trading day, as one for each of this market's periods."""
    return 1 - (1 - speed) ** clock.trading_days


def signal_slots(names: Iterable[str], speed: float, clock: Clock, hold: bool) -> SlotSet:
    """The highest and the lowest third by each signal, after a slot that holds if one is wanted."""
    scores, slots = [Score(0, False)], [HOLD] if hold else []
    for name in names:
        for end, bucket in (("high", 2), ("low", 0)):
            slots.append(Slot(f"{name} {end}", len(scores), bucket, per_period(speed, clock)))
        scores.append(Score(0, False, name))
    return SlotSet(scores, 3, slots, True)


def slot_set_of(text: str | None, clock: Clock) -> SlotSet:
    """The slot set for a value of `--slots`."""
    if text == "styles":
        return _styles(clock)
    if text in ("position", "none"):
        return SlotSet([], 0, [], False)
    kind, *numbers = str(text).split(":")
    if kind != "rank" or len(numbers) != 2 or not all(map(str.isdecimal, numbers)):
        raise unknown("slots", text, _KINDS)
    lookback, buckets = map(int, numbers)
    check_number(f"LOOKBACK in --slots {text}", lookback, 1, 1e9, whole=True)
    check_number(f"BUCKETS in --slots {text}", buckets, 2, _MAX_BUCKETS, whole=True)
    slots = [Slot(f"bucket {k + 1} of {buckets}", 0, k, 1.0) for k in range(buckets)]
    return SlotSet([Score(lookback, False)], buckets, slots, False)


def _styles(clock: Clock) -> SlotSet:
    scores = [Score(0, False)]
    slots = [HOLD, Slot("equal weight", 0, 0, per_period(0.05, clock))]
    for days, volatility, speeds in _SORTED_STYLES:
        ends = ("calmest", "wildest") if volatility else ("losers", "winners")
        for speed in speeds:
            for end, bucket in zip(ends, (0, 2), strict=True):
                name = f"{days}-day {end}" + (", slow" if speed < speeds[0] else "")
                slots.append(Slot(name, len(scores), bucket, per_period(speed, clock)))
        scores.append(Score(clock.periods_in(days, least=1 + volatility), volatility))
    return SlotSet(scores, 3, slots, True)
