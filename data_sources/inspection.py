"""How sources were understood, before anything is run on them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.data_sources.load import Source, joined_market, read_sources
from mtportfolio.data_sources.panel import Panel
from mtportfolio.market.market import VOLUME, Market
from mtportfolio.notices import collecting, notice_keys
from mtportfolio.options import ReadingOptions
from mtportfolio.version import VERSION

Label = str | int | None


def inspect_sources(sources: Sequence[Source], reading: ReadingOptions) -> dict[str, Any]:
    """The layout of each source, the span, gaps and largest moves of each asset, and notices."""
    with collecting() as notices:
        panels = read_sources(sources, reading, sectors=False)
        market = joined_market(sources, panels, reading, sectors=False)
    labels = _labels(market)
    return {
        "format": 1,
        "kind": "inspect",
        "version": VERSION,
        "market": market.name,
        "periods": market.periods,
        "start": None if market.dates is None else labels[0] or labels[1],
        "end": None if market.dates is None else labels[-1],
        "sources": [_source(panel) for panel in panels],
        "assets": dict(_assets(market, panels, labels)),
        **notice_keys([*notices, *market.notices]),
    }


def _labels(market: Market) -> list[Label]:
    """The date or number of the opening and of each period."""
    if market.dates is None:
        return list(range(market.periods + 1))
    opening = None if market.opening is None else f"{market.opening:%Y-%m-%d}"
    return [opening, *pd.DatetimeIndex(market.dates).strftime("%Y-%m-%d")]


def _source(panel: Panel) -> dict[str, Any]:
    return {
        "source": panel.place,
        "layout": panel.layout or None,
        "columns": list(panel.used),
        "values": panel.kind,
        "assets": panel.values.shape[1],
        "rows": len(panel.values),
    }


def _assets(
    market: Market, panels: list[Panel], labels: list[Label]
) -> Iterator[tuple[str, dict[str, Any]]]:
    homes = {asset: panel for panel in panels for asset in panel.values.columns}
    relatives, volume = market.relatives.to_numpy(), market.panels.get(VOLUME)
    prices = {} if market.last_prices is None else market.last_prices.dropna().to_dict()
    for j, asset in enumerate(market.assets):
        moves = np.r_[np.nan, relatives[:, j] - 1]
        rows = np.flatnonzero(
            market.priced[:, j] if homes[asset].kind == "prices" else ~np.isnan(moves)
        )
        gaps = np.diff(rows) - 1
        facts = {
            "source": homes[asset].place,
            "first": labels[rows[0]] if len(rows) else None,
            "last": labels[rows[-1]] if len(rows) else None,
            "rows": len(rows),
            "missing": int(gaps.sum()),
            "longest_gap": int(gaps.max(initial=0)),
        }
        for name, sign in (("rise", 1), ("fall", -1)):
            row = int(np.nan_to_num(sign * moves).argmax())  # The opening, if there is none
            facts[f"largest_{name}"] = float(moves[row]) if row else None
            facts[f"largest_{name}_on"] = labels[row] if row else None
        facts["last_price"] = prices.get(asset)
        facts["currency"] = market.currencies.get(asset)
        facts["has_volume"] = volume is not None and bool((volume[:, j] > 0).any())
        yield asset, facts
