"""Refusing numbers that cannot be right, and pointing out those that look wrong."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mtportfolio.data_sources.files.pivot import when
from mtportfolio.data_sources.odd_columns import odd_columns
from mtportfolio.data_sources.panel import Panel
from mtportfolio.errors import InputError
from mtportfolio.market.market import Market
from mtportfolio.notices import Notice

_FLOORS = {"prices": 0, "relatives": 0, "returns": -1, "percent": -100}
_SAMPLE_ASSETS = 200
_ENOUGH_ROWS = 10
_JUMP = 1.8
_MAX_JUMPS = 5
# What a move by about this power of ten suggests
_UNITS = {2: "a flip between pence and pounds", 3: "a mark of thousands (see --decimal)"}


def check_values(panel: Panel, stated: bool) -> list[Notice]:
    """Refuse impossible numbers, and doubt those that are not of the kind `stated` or assumed."""
    values = panel.values.to_numpy()
    bad = (values <= _FLOORS[panel.kind]) | np.isinf(values)
    if bad.any():
        raise _impossible(panel, bad)
    sample = values[:, :: max(1, values.shape[1] // _SAMPLE_ASSETS)]
    sample = sample[:, np.count_nonzero(~np.isnan(sample), axis=0) >= 2]
    doubt = _other_kind(sample, panel.kind) if sample.size else None
    if doubt is None:
        return odd_columns(panel, panel.dated and spacing(panel.values.index) < 5)
    likely, sure = doubt
    message = (
        f"{panel.place}: the numbers look like {likely}, not {panel.kind} (a typical one is "
        f"{np.nanmedian(np.abs(sample)):.4g}). If so, give --values {likely}"
    )
    if sure and panel.kind != "prices":
        raise InputError(f"{message}.")
    if sure and not stated:
        raise InputError(f"{message}. If not, give --values prices.")
    return [Notice("values-kind", "serious", f"{message}: otherwise the results mean nothing.")]


def _impossible(panel: Panel, bad: NDArray[np.bool_]) -> InputError:
    row, column = np.unravel_index(bad.argmax(), bad.shape)
    frame = panel.values
    value = frame.to_numpy()[row, column]
    line = None if panel.lines is None else panel.lines.get(frame.index[row])
    place = panel.place if line is None else f"{panel.place}, line {line}"
    noun = {"prices": "price", "relatives": "relative"}.get(panel.kind, "return")
    rule = "A return must be above -100%" if noun == "return" else f"A {noun} must be above zero"
    remedy = "Correct it, or leave the cell empty."
    if value == _FLOORS[panel.kind]:
        tiny = {"returns": "-0.999999", "percent": "-99.9999"}.get(panel.kind, "0.000001")
        remedy = f"If all was lost, write {tiny}. If it is not known, leave the cell empty."
    signed = (frame <= 0).sum() > frame.count() / 10
    if not panel.layout:
        remedy = "Leave the asset out, or avoid the date with --start or --end."
    elif np.isinf(value):
        rule = "It must be finite"
    elif panel.kind == "returns":
        remedy += " If the numbers are in percent, give --values percent."
    elif panel.kind != "percent" and signed.iloc[column] and (frame.min() > 2).any():
        numbers = frame.iloc[:, column]
        sure = numbers.max() <= 0 or (numbers < 0).sum() >= 3
        remedy = "" if sure else f"{remedy} "
        remedy += (
            "If that column holds no prices, delete it or, if the columns belong to one asset, "
            "name its close with --price-column."
        )
    elif panel.kind != "percent" and (signed.mean() > 0.5 or frame.abs().median().max() < 0.5):
        remedy = (
            "If the numbers are returns, give --values returns where 0.01 means 1%, or --values "
            f"percent where 1 does. Otherwise: {remedy[0].lower()}{remedy[1:]}"
        )
    return InputError(
        f"{place}: {frame.columns[column]} has a {noun} of {value:.10g} "
        f"{when(frame.index, row)}. {rule}. {remedy}"
    )


def _other_kind(sample: NDArray[np.float64], kind: str) -> tuple[str, bool] | None:
    """The kind that the numbers look like, if it is another, and whether that is beyond doubt."""
    with warnings.catch_warnings(action="ignore"):
        middle = np.nanmedian(sample, axis=0)
        # About 2 for independent draws, such as returns, and near 0 for a price's wandering.
        roughness = np.nanmean(np.diff(sample, axis=0) ** 2, axis=0) / np.nanvar(sample, axis=0)
    size, enough = np.nanmedian(np.abs(sample)), len(sample) >= _ENOUGH_ROWS
    near_one = np.abs(middle - 1) < 0.1
    level = "relatives" if near_one.all() else "prices"
    positive = np.nanmin(sample, axis=0) > 0
    if kind == "prices":
        rough = near_one & (roughness > 0.8)
        if np.all(sample[0] == 1):
            return None
        if rough.mean() >= 0.5:
            return "relatives", bool(rough.all()) and len(sample) >= 3 * _ENOUGH_ROWS
        small = (middle < 0.1) & (roughness > 0.8) & (np.nanstd(sample, axis=0) > middle / 4)
        return ("returns", False) if small.mean() >= 0.5 else None
    if kind == "relatives":
        if (middle > 2).any() or np.median(middle) < 0.4:
            return "prices", bool(np.median(middle) > 3 or enough)
        return ("prices", False) if enough and (roughness < 0.3).mean() > 0.5 else None
    if kind == "returns":
        if (positive & (middle > 0.5)).any():
            return level, bool(enough or (positive & (middle > 0.9)).all())
        return ("percent", False) if size > 0.25 else None
    if (positive & (middle > 20)).any() or (enough and positive.all() and size > 0.5):
        smooth = len(sample) >= 2 * _ENOUGH_ROWS and size > 2 and (roughness < 0.8).all()
        return level, bool(smooth or (enough and size > 20))
    if enough and (positive & (middle > 2) & (roughness < 0.8)).any():
        return "prices", False
    return ("returns", False) if enough and 0 < size < 0.03 else None


def jumps(market: Market, trusted: set[str]) -> list[Notice]:
    """Notices of moves that look like unapplied splits or changes of unit, the largest first."""
    relatives = market.relatives.to_numpy()
    odd = (relatives >= _JUMP) | (relatives <= 1 / _JUMP)
    if market.dates is not None and spacing(market.dates) < 5:
        odd |= (relatives > 0.65) & (relatives < 0.685)
    odd[:, market.relatives.columns.isin(trusted)] = False
    rows, columns = np.nonzero(odd)
    moves = relatives[rows, columns]
    if not (np.isfinite(moves) & (moves > 0)).all():
        k = int((np.isfinite(moves) & (moves > 0)).argmin())
        raise InputError(
            f"{market.assets[columns[k]]} moves too far to compute with "
            f"{when(market.relatives.index, rows[k])}. Leave it out, or avoid that date with "
            "--start or --end."
        )
    order = np.argsort(-np.abs(np.log(moves)), kind="stable")
    notices = []
    for k in order[:_MAX_JUMPS]:
        tens = abs(np.log10(moves[k]))
        cause = next((_UNITS[n] for n in _UNITS if abs(tens - n) < 0.1), "an unapplied split")
        notices.append(
            Notice(
                "jump",
                "serious",
                f"{market.assets[columns[k]]} moves by {moves[k] - 1:+,.0%} "
                f"{when(market.relatives.index, rows[k])}, which may be {cause} or a wrong price. "
                "It was left as it is, and can flatter strategies that buy losers.",
            )
        )
    if len(rest := order[_MAX_JUMPS:]):
        first = (
            f"{market.assets[columns[k]]} {when(market.relatives.index, rows[k])}"
            for k in rest[:10]
        )
        notices.append(
            Notice(
                "jump",
                "caution",
                f"{len(rest):,} more moves may be splits, such as {', '.join(first)}.",
            )
        )
    return notices


def holes(market: Market) -> list[Notice]:
    """A notice if the frequency changes, or of a stretch without rows that could be a typo."""
    if market.dates is None:
        return []
    early, late = spacing(market.dates[:_ENOUGH_ROWS]), spacing(market.dates[-_ENOUGH_ROWS:])
    if max(early, late) >= 4 * min(early, late):
        return [
            Notice(
                "frequency",
                "serious",
                f"There is a row every {early:g} days at first and every {late:g} at last, so "
                "annual figures mean nothing. Keep to one frequency with --start or --end.",
            )
        ]
    dates = market.dates if market.opening is None else market.dates.insert(0, market.opening)
    steps = np.diff(dates.to_numpy()) / np.timedelta64(1, "D")
    k = int(steps.argmax())
    if steps[k] < max(45, 10 * np.median(steps)):
        return []
    return [
        Notice(
            "missing-rows",
            "caution",
            f"There is no row between {dates[k]:%Y-%m-%d} and {dates[k + 1]:%Y-%m-%d}, so that "
            "counts as one period. Check those dates.",
        )
    ]


def spacing(dates: pd.Index) -> float:
    """The usual number of days between rows."""
    steps = np.diff(dates.to_numpy()) / np.timedelta64(1, "D")
    return float(np.median(steps)) if len(steps) else 1.0


def mismatches(panels: list[Panel]) -> list[Notice]:
    """Notices of frequencies and spans of dates that do not belong together."""
    notices: list[Notice] = []
    dated = [panel for panel in panels if panel.dated and len(panel.values) > 1]
    if len(dated) < 2:
        return notices
    steps = [spacing(panel.values.index) for panel in dated]
    fine, coarse = dated[int(np.argmin(steps))], dated[int(np.argmax(steps))]
    if max(steps) >= 4 * min(steps):
        notices.append(
            Notice(
                "frequency",
                "serious",
                f"{coarse.place} has a row every {max(steps):g} days and {fine.place} every "
                f"{min(steps):g}, so its assets have no price on most dates. Use one frequency.",
            )
        )
    for panel, step in zip(dated[1:], steps[1:], strict=True):
        if step >= 5 and 0.8 < step / steps[0] < 1.25:
            _refuse_interleaved(dated[0], panel, step)
    early = min(dated, key=lambda panel: panel.values.index[-1])
    late = max(dated, key=lambda panel: panel.values.index[0])
    if early.values.index[-1] < late.values.index[0]:
        notices.append(
            Notice(
                "no-shared-date",
                "caution",
                f"{early.place} ends before {late.place} begins: they share no date.",
            )
        )
    return notices


def _refuse_interleaved(one: Panel, other: Panel, step: float) -> None:
    """Weeks or months that two sources date differently would count twice."""
    first, second = one.values.index, other.values.index
    nearest = first.get_indexer(second, "nearest", tolerance=pd.Timedelta(days=step / 2))
    ours, theirs = first[nearest[nearest >= 0]], second[nearest >= 0]
    if len(apart := np.flatnonzero(ours != theirs)) > max(1, len(ours) / 10):
        raise InputError(
            f"{one.place} and {other.place} date their periods differently, such as "
            f"{ours[apart[0]]:%Y-%m-%d} and {theirs[apart[0]]:%Y-%m-%d}. Give the rows that hold "
            "the same closes the same date."
        )
