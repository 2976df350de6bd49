"""Notices of columns that were taken for assets, and do not behave as an asset's prices do."""

import numpy as np
from numpy.typing import NDArray

from mtportfolio.data_sources.files.pivot import when
from mtportfolio.data_sources.panel import Panel
from mtportfolio.errors import listing
from mtportfolio.notices import Notice

_SAMPLE_ROWS = 500
_ENOUGH_ROWS = 10


def odd_columns(panel: Panel, daily: bool) -> list[Notice]:
    """Notices of one asset's fields, of totals, of codes and of stale prices."""
    return _one_assets_fields(panel, daily) + _total(panel) + _constant(panel) + _stale(panel)


def _one_assets_fields(panel: Panel, daily: bool) -> list[Notice]:
    """A notice if the few columns of a wide table behave as one asset's quotes and volume."""
    frame = panel.values.iloc[-_SAMPLE_ROWS:]
    if panel.kind != "prices" or panel.used or not panel.layout or not 1 < frame.shape[1] <= 12:
        return []
    frame = frame.dropna(axis=1, how="all")
    logs = np.log(frame.dropna().to_numpy())
    if len(logs) < _ENOUGH_ROWS:
        return []
    wild = (np.abs(np.diff(logs, axis=0)) > 0.2).mean(axis=0)
    if ((wild > 0.3) & (wild.min() < 0.02)).any() and daily:
        sign = f"{frame.columns[wild.argmax()]} jumps about as a volume does"
    elif len(tied := _tied(logs)) > max(1, frame.shape[1] / 2):
        sign = f"{listing(frame.columns[tied])} move as the prices of one asset do"
    else:
        return []
    text = (
        f"{panel.place}: each column was taken for an asset, but {sign}. If the columns belong to "
        "one asset, name its close with --price-column."
    )
    return [Notice("fields-as-assets", "serious", text)]


def _tied(logs: NDArray[np.float64]) -> NDArray[np.intp]:
    """The most columns that keep to one of them. The ratio of two assets' prices wanders off."""
    ratios = logs[:, :, None] - logs[:, None]
    spread, steps = ratios.var(axis=0), (np.diff(ratios, axis=0) ** 2).mean(axis=0)
    moves = np.diff(logs, axis=0).var(axis=0)
    tied = (steps > 1.2 * spread) & (len(logs) >= 3 * _ENOUGH_ROWS) & (spread < 4 * moves)
    # A fixed margin, or a factor that seldom changes, such as a fund's number of shares
    usual = np.median(np.abs(np.diff(logs, axis=0)), axis=0)
    tied |= np.median(np.abs(np.diff(ratios, axis=0)), axis=0) < usual / 7
    # An open is nearer the close before it than its own.
    lagged = ((logs[1:, :, None] - logs[:-1, None]) ** 2).mean(axis=0)
    tied |= (lagged < lagged.T / 5) & (lagged < moves / 2)
    size = min(4, logs.shape[1])
    for first in range(logs.shape[1] - size + 1 if size > 2 else 0):  # A bar's order shows early.
        bar = logs[:, first : first + size]
        high = (bar == bar.max(axis=1, keepdims=True)).all(axis=0)
        low = (bar == bar.min(axis=1, keepdims=True)).all(axis=0)
        narrow = np.median(np.ptp(bar, axis=1)) < (5 if size > 3 else 2.5) * np.sqrt(moves[first])
        if narrow and high.any() and low.any() and not (high & low).any():
            return np.arange(first, first + size)
    return np.flatnonzero(tied[tied.sum(axis=1).argmax()])


def _stale(panel: Panel) -> list[Notice]:
    """A notice of prices that stand still for far longer than their other rows make likely."""
    values, index = panel.values.to_numpy(), panel.values.index
    if panel.kind == "prices":
        still = np.vstack([np.zeros_like(values[:1], dtype=bool), values[1:] == values[:-1]])
    else:
        still = values == (panel.kind == "relatives")
    found = []
    for j in np.flatnonzero(still.sum(axis=0) >= _ENOUGH_ROWS).tolist():
        rows = np.flatnonzero(~np.isnan(values[:, j]))
        flat, column = still[rows, j], values[rows, j]
        falls = (
            np.diff(column) < 0 if panel.kind == "prices" else column < (panel.kind == "relatives")
        )
        if falls.sum() <= (~flat).sum() / 20:  # Cash, which stands still while rates are 0
            continue
        starts, stops = np.flatnonzero(np.diff(np.r_[False, flat, False])).reshape(-1, 2).T
        # Holidays that were filled in give shorter runs, but not at the end.
        lengths = (stops - starts) * np.where(stops == len(rows), 2, 1)
        k = int(lengths.argmax())
        run = int(stops[k] - starts[k])
        if lengths[k] < 2 * _ENOUGH_ROWS or len(rows) - run < 5:
            continue
        if ((flat.sum() - run + 1) / (len(rows) - run + 1)) ** run * len(rows) < 1e-4:
            first = when(index, rows[starts[k]]).removeprefix("on ").removeprefix("in ")
            found.append((run, f"{panel.values.columns[j]} ({run:,} rows from {first})"))
    if not found:
        return []
    remedy = "If it did not trade then, leave those cells empty." if panel.layout else ""
    text = (
        f"{panel.place}: the price stands still for "
        f"{listing((t for _, t in sorted(found)[::-1]), 5)}. A dead or suspended asset that is "
        "padded with its last price looks safe, and can be traded at a price that nobody "
        f"offered. {remedy}"
    )
    return [Notice("stale-prices", "serious", text.strip())]


def _total(panel: Panel) -> list[Notice]:
    """A notice if the last column is the sum or the mean of the others."""
    top = panel.values.iloc[:100]
    if top.shape[1] > 2 and len(top) >= _ENOUGH_ROWS and (spread := top.iloc[:, -1].std()) > 0:
        others, last = top.iloc[:, :-1], top.iloc[:, -1]
        for name in ("sum", "mean"):
            if ((others.agg(name, axis=1) - last).abs() < spread / 50).all():
                return [
                    Notice(
                        "total-as-asset",
                        "caution",
                        f"{panel.place}: {last.name} was taken for an asset, but is the {name} of "
                        "the others. If it is none, delete it.",
                    )
                ]
    return []


def _constant(panel: Panel) -> list[Notice]:
    """A notice of a file's column that hardly changes, unless it is cash at 1, 10 or 100."""
    top = panel.values.iloc[:_SAMPLE_ROWS]
    if panel.kind != "prices" or panel.used or panel.lines is None or len(top) < _ENOUGH_ROWS:
        return []
    changes = (top != top.shift()).sum() - 1
    cash = (changes == 0) & (np.log10(top.iloc[0]) % 1 == 0)
    names = top.columns[(changes <= len(top) / 30) & ~cash]
    text = (
        f"{panel.place}: these columns never or seldom change, and were taken for assets: "
        f"{listing(names, 5)}. If they are codes or factors, delete them, or name the one asset's "
        "close with --price-column."
    )
    return [Notice("constant-as-asset", "caution", text)] if len(names) else []
