"""Refusing numbers that cannot be right, and pointing out those that look wrong."""

import warnings
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mtportfolio.data_sources.align import days_between, is_daily, spacing
from mtportfolio.data_sources.first_days import dated_differently
from mtportfolio.data_sources.panel import Panel, when
from mtportfolio.errors import InputError, as_typed
from mtportfolio.market.market import Market
from mtportfolio.notices import notify

JUMP = "jump"  # The code of a notice of a move that may be a split or a wrong price
_FLOORS = {"prices": 0, "relatives": 0, "returns": -1, "percent": -100}
_ALMOST_NOTHING = {"returns": "-0.999999", "percent": "-99.9999"}
_SAMPLE_ASSETS = 200
_ENOUGH_ROWS = 10
_ROUGH = 0.8  # Roughness is about 2 for returns, and near 0 for prices.
_LARGEST_RISE = 1.8  # Just under a split of two for one, in either direction
_THREE_FOR_TWO = (0.65, 0.685)
_MAX_JUMPS = 5
# The days between rows. Shorter steps count as a long weekend, so that holidays change nothing.
_LONG_WEEKEND = 2.5
_WEEK_DAYS = 5
_OTHER_FREQUENCY = 2.7  # The nearest are a long weekend and a week, and a month and a quarter.
_LONG_HOLE = 45  # Days. Exchanges have seldom been shut for longer.
_STRETCH = 5  # Steps whose median is a frequency. Holidays lengthen two of them at most.


class _Looks:
    """How the numbers of some assets look. Each figure is worked out only if it is needed."""

    def __init__(self, sample: NDArray[np.float64]) -> None:
        self._sample = sample
        self.rows = len(sample)

    @cached_property
    def middle(self) -> NDArray[np.float64]:
        """Each asset's median."""
        return np.nanmedian(self._sample, axis=0)

    @cached_property
    def spread(self) -> NDArray[np.float64]:
        """Each asset's standard deviation."""
        return np.sqrt(_mean((self._sample - _mean(self._sample)) ** 2))

    @cached_property
    def roughness(self) -> NDArray[np.float64]:
        """Each asset's mean squared step, over its variance."""
        return _mean(np.diff(self._sample, axis=0) ** 2) / self.spread**2

    @cached_property
    def positive(self) -> NDArray[np.bool_]:
        """Whether all of each asset's numbers are above 0."""
        return np.nanmin(self._sample, axis=0) > 0

    @cached_property
    def size(self) -> float:
        """The median size of all the numbers."""
        return float(np.nanmedian(np.abs(self._sample)))

    @property
    def enough(self) -> bool:
        """Whether there are enough rows to judge by."""
        return self.rows >= _ENOUGH_ROWS

    @property
    def near_one(self) -> NDArray[np.bool_]:
        """Which assets' numbers stay about 1."""
        return np.abs(self.middle - 1) < 0.1

    @property
    def level(self) -> str:
        """What the numbers are if they are no returns."""
        return "relatives" if self.near_one.all() else "prices"


class _Doubt(NamedTuple):
    """The kind that some numbers look like, and whether they cannot be of the kind in question."""

    likely: str
    sure: bool = False


def check_values(panel: Panel, stated: bool) -> None:
    """Refuse impossible numbers, and those that look like another kind unless it was `stated`."""
    values = panel.values.to_numpy()
    bad = (values <= _FLOORS[panel.kind]) | np.isinf(values)
    if bad.any():
        raise _impossible(panel, bad)
    sample = values[:, :: max(1, values.shape[1] // _SAMPLE_ASSETS)]
    sample = sample[:, np.count_nonzero(~np.isnan(sample), axis=0) >= 2]
    if not sample.size or (panel.kind == "prices" and _start_at_one(sample)):
        return
    looks = _Looks(sample)
    with warnings.catch_warnings(action="ignore"):
        doubt = _DOUBTS[panel.kind](looks)
    if doubt is None:
        return
    message = (
        f"{panel.place}: the numbers look like {doubt.likely}, not {panel.kind} (a typical one is "
        f"{looks.size:.4g}). If so, give {as_typed('--values', doubt.likely)}"
    )
    if doubt.sure:
        raise InputError(f"{message}.")
    if not stated and not panel.hints.get("unit"):
        raise InputError(f"{message}. If not, give {as_typed('--values', panel.kind)}.")
    notify("values-kind", "serious", f"{message}: otherwise the results mean nothing.")


def _start_at_one(values: NDArray[np.float64]) -> bool:
    """Whether every asset's first number is exactly 1, as that of a rebased price is."""
    first_rows = np.isnan(values).argmin(axis=0)
    return bool((values[first_rows, np.arange(values.shape[1])] == 1).all())


def _mean(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each column's mean without its blanks. The plain mean is far quicker where there are none."""
    means = values.mean(axis=0)
    return np.nanmean(values, axis=0) if np.isnan(means).any() else means


def _doubt_prices(looks: _Looks) -> _Doubt | None:
    rough = looks.roughness > _ROUGH
    if not rough.any():
        return None
    if (rough & looks.near_one).mean() >= 0.5:
        return _Doubt("relatives")
    small = rough & (looks.middle < 0.1) & (looks.spread > looks.middle / 4)
    return _Doubt("returns") if small.mean() >= 0.5 else None


def _doubt_relatives(looks: _Looks) -> _Doubt | None:
    usual = np.median(looks.middle)
    if (looks.middle > 2).any() or usual < 0.4:
        return _Doubt("prices", sure=bool(usual > 3 or looks.enough))
    if looks.enough and (looks.roughness < 0.3).mean() > 0.5:
        return _Doubt("prices")
    return None


def _doubt_returns(looks: _Looks) -> _Doubt | None:
    if (looks.positive & (looks.middle > 0.5)).any():
        all_large = bool((looks.positive & (looks.middle > 0.9)).all())
        return _Doubt(looks.level, sure=looks.enough or all_large)
    return _Doubt("percent") if looks.size > 0.25 else None


def _doubt_percent(looks: _Looks) -> _Doubt | None:
    smooth = looks.roughness < _ROUGH
    never_falls = looks.enough and looks.positive.all() and looks.size > 0.5
    if never_falls or (looks.positive & (looks.middle > 20)).any():
        return _Doubt(looks.level, sure=_are_surely_levels(looks))
    if not looks.enough:
        return None
    if (looks.positive & (looks.middle > 2) & smooth).any():
        return _Doubt("prices")
    return _Doubt("returns") if 0 < looks.size < 0.03 else None


def _are_surely_levels(looks: _Looks) -> bool:
    wanders = looks.rows >= 2 * _ENOUGH_ROWS and bool((looks.roughness < _ROUGH).all())
    return (wanders and looks.size > 2) or (looks.enough and looks.size > 20)


_DOUBTS = {
    "prices": _doubt_prices,
    "relatives": _doubt_relatives,
    "returns": _doubt_returns,
    "percent": _doubt_percent,
}


def _impossible(panel: Panel, bad: NDArray[np.bool_]) -> InputError:
    row, column = np.unravel_index(bad.argmax(), bad.shape)
    frame = panel.values
    value = frame.to_numpy()[row, column]
    line = None if panel.lines is None else panel.lines.get(frame.index[row])
    place = panel.place if line is None else f"{panel.place}, line {line}"
    noun = {"prices": "price", "relatives": "relative"}.get(panel.kind, "return")
    rule = "A return must be above -100%" if noun == "return" else f"A {noun} must be above zero"
    if np.isinf(value):
        rule = "It must be finite"
    return InputError(
        f"{place}: {frame.columns[column]} has a {noun} of {value:.10g} {when(frame.index, row)}. "
        f"{rule}. {_remedy(panel, int(column), value)}"
    )


def _remedy(panel: Panel, column: int, value: float) -> str:
    """What to do about an impossible number, by its likeliest cause."""
    if not panel.layout:
        return f"Leave the asset out, or avoid the date with {_span_options()}."
    remedy = "Correct it, or leave the cell empty."
    if value == _FLOORS[panel.kind]:
        tiny = _ALMOST_NOTHING.get(panel.kind, "0.000001")
        remedy = f"If all was lost, write {tiny}. If it is not known, leave the cell empty."
    if np.isinf(value) or panel.kind == "percent":
        return remedy
    percent = as_typed("--values", "percent")
    if panel.kind == "returns":
        return f"{remedy} If the numbers are in percent, give {percent}."
    frame = panel.values
    often_bad = (frame <= 0).sum() > frame.count() / 10
    if often_bad.iloc[column] and (frame.min() > 2).any():
        advice = how_to_leave_out(panel, frame.columns[column])
        return f"If that column holds no prices, {advice}. {remedy}"
    if often_bad.mean() > 0.5 or frame.abs().median().max() < 0.5:
        return (
            f"If the numbers are returns, give {as_typed('--values', 'returns')} where 0.01 means "
            f"1%, or {percent} where 1 does. Otherwise: {remedy[0].lower()}{remedy[1:]}"
        )
    return remedy


def how_to_leave_out(panel: Panel, heading: str) -> str:
    """Advice on a column that was taken for an asset and is none."""
    return (
        f"write {panel.hints.adding(skip=heading)} or, if the columns belong to one asset, name "
        f"its close with {as_typed('--price-column')}"
    )


def _span_options() -> str:
    return f"{as_typed('--start')} or {as_typed('--end')}"


def odd_moves(market: Market) -> NDArray[np.bool_]:
    """Which of the relatives look like unapplied splits or changes of unit."""
    relatives = market.relatives.to_numpy()
    odd = (relatives >= _LARGEST_RISE) | (relatives <= 1 / _LARGEST_RISE)
    by_a_third = (relatives > _THREE_FOR_TWO[0]) & (relatives < _THREE_FOR_TWO[1])
    if by_a_third.any() and is_daily(market.relatives.index):
        odd |= by_a_third
    return np.asarray(odd)


def jumps(market: Market, trusted: Collection[str] = ()) -> None:
    """Give notices of the odd moves, largest first."""
    relatives = market.relatives.to_numpy()
    odd = odd_moves(market)
    if not odd.any():
        return
    odd[:, market.relatives.columns.isin(trusted)] = False
    rows, columns = np.nonzero(odd)
    moves = relatives[rows, columns]
    dates = market.relatives.index
    sound = np.isfinite(moves) & (moves > 0)
    if not sound.all():
        k = int(sound.argmin())
        raise InputError(
            f"{market.assets[columns[k]]} moves too far to compute with {when(dates, rows[k])}. "
            f"Leave it out, or avoid that date with {_span_options()}."
        )
    order = np.argsort(-np.abs(np.log(moves)), kind="stable")
    for k in order[:_MAX_JUMPS]:
        text = (
            f"{market.assets[columns[k]]} moves by {moves[k] - 1:+,.0%} {when(dates, rows[k])}, "
            f"which may be {_cause(moves[k])} or a wrong price. It was left as it is, and can "
            "flatter strategies that buy losers."
        )
        notify(JUMP, "serious", text)
    rest = order[_MAX_JUMPS:]
    if len(rest):
        first = ", ".join(f"{market.assets[columns[k]]} {when(dates, rows[k])}" for k in rest[:10])
        notify(JUMP, "caution", f"{len(rest):,} more moves may be splits, such as {first}.")


def _cause(relative: float) -> str:
    tens = abs(np.log10(relative))
    if abs(tens - 2) < 0.1:
        return "a flip between pence and pounds"
    if abs(tens - 3) < 0.1:
        return f"a mark of thousands (see {as_typed('--decimal')})"
    return "an unapplied split"


def change_of_frequency(dates: pd.DatetimeIndex) -> str | None:
    """Where the rows first change their frequency, and how to keep to one, if they do."""
    steps = np.maximum(days_between(dates), _LONG_WEEKEND)
    if len(steps) <= _STRETCH or steps.max() < _OTHER_FREQUENCY * steps.min():
        return None
    usual = np.sort(sliding_window_view(steps, _STRETCH))[:, _STRETCH // 2]
    differs = np.maximum.accumulate(usual) >= _OTHER_FREQUENCY * np.minimum.accumulate(usual)
    if not differs.any():
        return None
    stretch = int(differs.argmax())
    now = usual[stretch]
    before = usual[:stretch].max() if now < usual[0] else usual[:stretch].min()
    nearer_now = np.abs(np.log(steps / now)) < np.abs(np.log(steps / before))
    day = f"{dates[stretch + nearer_now[stretch:].argmax()]:%Y-%m-%d}"
    return (
        f"The rows are {_frequency(before)} until {day}, and {_frequency(now)} after it, so annual "
        f"figures and spans of days would be wrong. Keep to one frequency with "
        f"{as_typed('--end', day)} or {as_typed('--start', day)}."
    )


def _frequency(days: float) -> str:
    return "daily" if days < _WEEK_DAYS else f"{days:g} days apart"


def holes(market: Market) -> None:
    """Give a notice if the frequency changes, or of a stretch without rows that could be a typo."""
    if market.dates is None:
        return
    change = change_of_frequency(market.dates)
    if change:
        notify("frequency", "serious", change)
        return
    dates = market.dates if market.opening is None else market.dates.insert(0, market.opening)
    steps = days_between(dates)
    k = int(steps.argmax())
    if steps[k] >= _LONG_HOLE and steps[k] >= 10 * spacing(dates):
        text = (
            f"There is no row between {dates[k]:%Y-%m-%d} and {dates[k + 1]:%Y-%m-%d}, so that "
            "counts as one period. Check those dates."
        )
        notify("missing-rows", "caution", text)


def _with_dates(panels: list[Panel]) -> list[Panel]:
    return [panel for panel in panels if panel.dated and len(panel.values) > 1]


def mixed_frequencies(panels: list[Panel]) -> None:
    """Give a notice if the sources differ in frequency."""
    dated = _with_dates(panels)
    if len(dated) < 2:
        return
    steps = [spacing(panel.values.index) for panel in dated]
    if max(steps) >= _OTHER_FREQUENCY * min(steps):
        text = (
            f"{dated[np.argmax(steps)].place} has a row every {max(steps):g} days and "
            f"{dated[np.argmin(steps)].place} every {min(steps):g}, so its assets have no price on "
            f"most dates. Give {as_typed('--lowest-frequency', True)} to put all on its dates."
        )
        notify("frequency", "serious", text)


def mismatches(panels: list[Panel]) -> None:
    """Refuse sources that date their rows differently, and say if they share no date."""
    dated = _with_dates(panels)
    if len(dated) < 2:
        return
    for panel in dated[1:]:
        _refuse_first_days(dated[0], panel)
        _refuse_interleaved(dated[0], panel)
    early = min(dated, key=lambda panel: panel.values.index[-1])
    late = max(dated, key=lambda panel: panel.values.index[0])
    if early.values.index[-1] < late.values.index[0]:
        text = f"{early.place} ends before {late.place} begins: they share no date."
        notify("no-shared-date", "caution", text)


def _refuse_interleaved(one: Panel, other: Panel) -> None:
    """Weeks or months that two sources date differently would count twice."""
    first = one.values.index
    second = other.values.index
    step = spacing(second)
    if is_daily(second) or not 0.8 < step / spacing(first) < 1.25:
        return
    nearest = first.get_indexer(second, "nearest", tolerance=pd.Timedelta(days=step / 2))
    ours = first[nearest[nearest >= 0]]
    theirs = second[nearest >= 0]
    apart = np.flatnonzero(ours != theirs)
    if len(apart) > max(1, len(ours) / 10):
        raise InputError(
            f"{one.place} and {other.place} date their periods differently, such as "
            f"{ours[apart[0]]:%Y-%m-%d} and {theirs[apart[0]]:%Y-%m-%d}. Give the rows that hold "
            "the same closes the same date."
        )


def _refuse_first_days(one: Panel, other: Panel) -> None:
    """A bar that is dated by its first day would show its last close among earlier prices."""
    if one.first_day_of == other.first_day_of or one.values.index.equals(other.values.index):
        return
    if one.first_day_of is None:
        raise dated_differently(other.place, one.place, str(other.first_day_of), other.hints)
    raise dated_differently(one.place, other.place, one.first_day_of, one.hints)
