"""Keeping only the assets that the option `assets` names."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mtportfolio.data_sources import checks
from mtportfolio.data_sources.named import NamedPanel
from mtportfolio.data_sources.panel import Panel
from mtportfolio.errors import InputError, as_typed, unknown
from mtportfolio.market.market import Market
from mtportfolio.notices import collecting


def picked_names(given: Sequence[str], known: Collection[str], also: Collection[str]) -> list[str]:
    """The names in texts such as "A,B", and then those of `also` that are known."""
    names = []
    for text in given:
        names += [text] if text in known else [name.strip() for name in text.split(",")]
    names = list(filter(None, names))
    for name in names:
        if name not in known:
            raise unknown("asset", name, known, f"in {as_typed('--assets')}")
    if not names:
        raise InputError(f"{as_typed('--assets')} names no asset. Give some, or leave it out.")
    return list(dict.fromkeys([*names, *(name for name in also if name in known)]))


def picked_panels(panels: list[Panel], names: list[str]) -> list[Panel]:
    """The panels that have any of these assets, with those alone."""
    picked = []
    for panel in panels:
        own = [name for name in names if name in panel.values.columns]
        if own:
            picked.append(_only(panel, own))
    return picked


def _only(panel: Panel, names: list[str]) -> Panel:
    panel = panel.with_frames(lambda frame: frame.reindex(columns=names))
    panel = replace(panel, currencies=_of(panel.currencies, names))
    if panel.sectors:
        panel = replace(panel, sectors=_of(panel.sectors, names))
    if isinstance(panel, NamedPanel):
        panel = replace(panel, slots=None)  # They suit only the whole of its groups.
    # The other assets' dates are no empty rows to give a notice of. The one before a first return
    # stays, as the day of the opening.
    kept = panel.values.notna().any(axis=1)
    if panel.kind != "prices":
        kept |= kept.shift(-1, fill_value=False) & ~kept.cummax()
    return replace(panel, values=panel.values[kept])


def _of(labels: Mapping[str, str], names: list[str]) -> dict[str, str]:
    return {name: labels[name] for name in names if name in labels}


def picked_market(market: Market, names: list[str]) -> Market:
    """A loaded market with these assets alone, on the dates on which any of them has a price."""
    market = market.slice(assets=names)
    rows = np.flatnonzero(market.priced.any(axis=1))
    if len(rows) < 3:
        raise InputError(f"The assets in {as_typed('--assets')} have fewer than two returns.")
    market = market.slice(rows[0], rows[-1])
    if market.dates is not None:
        rows -= rows[0]
        market = replace(
            market,
            relatives=market.relatives.iloc[rows[1:] - 1],
            priced=market.priced[rows],
            panels={name: panel[rows] for name, panel in market.panels.items()},
        )
    others = [one for one in market.notices if getattr(one, "code", "") != checks.JUMP]
    with collecting() as jumps:
        if len(others) < len(market.notices):
            checks.jumps(market)
    return replace(
        market,
        sectors=market.sectors and _of(market.sectors, names),
        notices=(*others, *jumps),
        last_prices=None if market.last_prices is None else market.last_prices[names],
        currencies=_of(market.currencies, names),
        slots=None,
    )
