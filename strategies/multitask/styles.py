"""What `slots` names: the scores that assets are sorted by, and the slots made from them."""

from collections.abc import Iterable
from typing import NamedTuple

from mtportfolio.errors import as_typed, unknown
from mtportfolio.market.clock import Clock
from mtportfolio.options import check_number

_KINDS = ("styles", "market", "rank:LOOKBACK:BUCKETS", "position", "none")
_MAX_BUCKETS = 100
_MAX_LOOKBACK = 1e9
_SLOW = 0.05  # A speed that takes about a month to reach its target

THIRDS = 3
LOWEST_THIRD = 0
HIGHEST_THIRD = 2


class Score(NamedTuple):
    """Something to sort by. With no lookback and no signal all assets tie."""

    lookback: int = 0
    skip: int = 0  # The latest periods of the lookback, which are left out
    volatility: bool = False  # Whether it is the volatility of returns, and not their sum
    signal: str | None = None  # The name of a user's signal, in place of past returns


class Slot(NamedTuple):
    """A bucket of a score, and how much of the way to it the slot moves in a period."""

    name: str
    score: int
    bucket: int
    speed: float


class SlotSet(NamedTuple):
    """The slots that are made by sorting."""

    scores: list[Score]
    buckets: int
    slots: list[Slot]
    traded: bool  # Whether they are paper-traded, and so see fees
    buys_listings: bool = False  # Whether hold buys the assets that are listed later


class _Sort(NamedTuple):
    """A score in trading days, and the speeds at which to follow its extreme thirds."""

    days: int
    speeds: tuple[float, ...]
    skip: int = 0
    volatility: bool = False


_STYLE_SORTS = (
    _Sort(1, speeds=(1.0,)),
    _Sort(5, speeds=(1.0, 0.3)),
    _Sort(21, speeds=(1.0, 0.2)),
    _Sort(252, speeds=(_SLOW,)),
    _Sort(63, speeds=(_SLOW,), volatility=True),
)
# These are all slow, so that they mean the same on monthly data. The shipped table of history was
# computed with them: after a change, run scripts/build_history.py again.
_MARKET_SORTS = (
    _Sort(21, speeds=(_SLOW,)),
    _Sort(252, speeds=(_SLOW,), skip=21),
    _Sort(63, speeds=(_SLOW,), volatility=True),
)

HOLD = Slot("hold", score=0, bucket=0, speed=0.0)


def per_period(speed: float, clock: Clock) -> float:
    """A speed for each trading day, as one for each of this market's periods."""
    return 1 - (1 - speed) ** clock.trading_days


def signal_slots(names: Iterable[str], speed: float, clock: Clock, hold: bool) -> SlotSet:
    """The highest and the lowest third by each signal, after a slot that holds if one is wanted."""
    scores = [Score()]
    slots = [HOLD] if hold else []
    for name in names:
        for end, third in (("high", HIGHEST_THIRD), ("low", LOWEST_THIRD)):
            slots.append(Slot(f"{name} {end}", len(scores), third, per_period(speed, clock)))
        scores.append(Score(signal=name))
    return SlotSet(scores, THIRDS, slots, traded=True)


def slot_set_of(text: str | None, clock: Clock) -> SlotSet:
    """The slot set for a value of the option `slots`."""
    if text == "styles":
        return _styles(_STYLE_SORTS, clock)
    if text == "market":
        return _styles(_MARKET_SORTS, clock)._replace(buys_listings=True)
    if text in ("position", "none"):
        return SlotSet(scores=[], buckets=0, slots=[], traded=False)
    return _ranks(text)


def _ranks(text: str | None) -> SlotSet:
    kind, *numbers = str(text).split(":")
    if kind != "rank" or len(numbers) != 2 or not all(map(str.isdecimal, numbers)):
        raise unknown("slots", text, _KINDS)
    lookback, buckets = map(int, numbers)
    option = as_typed("--slots", text)
    check_number(f"LOOKBACK in {option}", lookback, 1, _MAX_LOOKBACK, whole=True)
    check_number(f"BUCKETS in {option}", buckets, 2, _MAX_BUCKETS, whole=True)
    slots = [
        Slot(f"bucket {bucket + 1} of {buckets}", score=0, bucket=bucket, speed=1.0)
        for bucket in range(buckets)
    ]
    return SlotSet([Score(lookback)], buckets, slots, traded=False)


def _score(sort: _Sort, clock: Clock) -> Score:
    if sort.volatility:
        return Score(clock.periods_in(sort.days, least=2), volatility=True)
    return Score(clock.periods_in(sort.days), skip=clock.periods_in(sort.skip, least=0))


def _styles(sorts: Iterable[_Sort], clock: Clock) -> SlotSet:
    """Hold, equal weights, and the lowest and the highest third of each sort at each speed."""
    scores = [Score()]
    slots = [HOLD, Slot("equal weight", score=0, bucket=0, speed=per_period(_SLOW, clock))]
    for sort in sorts:
        ends = ("calmest", "wildest") if sort.volatility else ("losers", "winners")
        for speed in sort.speeds:
            for end, third in zip(ends, (LOWEST_THIRD, HIGHEST_THIRD), strict=True):
                name = f"{sort.days}-day {end}"
                if speed < max(sort.speeds):
                    name += ", slow"
                slots.append(Slot(name, len(scores), third, per_period(speed, clock)))
        scores.append(_score(sort, clock))
    return SlotSet(scores, THIRDS, slots, traded=True)
