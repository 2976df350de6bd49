"""Where the gain came from: which assets and groups, and within groups or between them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.reports.html.blocks import Block, Cell, Column, Rows, Table, Text
from mtportfolio.reports.html.cells import Writer, figure_cell, signed
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.html.thinning import Floats, within
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.numbers import counted, per_unit, points, sum_of_money
from mtportfolio.reports.text.phrases import has_groups, joined, sentences
from mtportfolio.reports.view import View
from mtportfolio.storage.summaries import is_in_money

_ROWS = 6_000  # In all the tables of assets on a page
_NAMED = 3  # Assets at each end, in a sentence
_CASH = "(cash)"
_ROUNDING = 1e-7  # Weights that sum to 1 leave a trace of cash, which earns and costs less.
_NOTE = (
    "Gain is what a holding earned. Cost is what trading or borrowing it took, and its share of "
    "any annual fee. Without “in money”, each is per unit first staked, and the net figures add "
    "up to the final wealth less 1."
)
_MONEY_NOTE = (
    "In money they add up to the account's gain after costs. That depends on when the money came, "
    "so an asset that fell can still have made some."
)


class _Gain(NamedTuple):
    """A row of a table. Its first figure is the net gain that rows are ranked by."""

    name: str
    figures: list[float]
    is_rest: bool = False


def _columns(contributions: pd.DataFrame, in_money: bool) -> dict[str, Floats]:
    """The columns of the page's tables. Those in money come first, if they are wanted."""
    stored = dict(zip(contributions.columns, contributions.to_numpy().T, strict=True))
    columns = {}
    if in_money:
        columns["Net, in money"] = stored["money_gain"] - stored["money_cost"]
        columns["Gain, in money"] = stored["money_gain"]
        columns["Cost, in money"] = stored["money_cost"]
    columns["Net"] = stored["gain"] - stored["cost"]
    columns["Gain"] = stored["gain"]
    columns["Cost"] = stored["cost"]
    return columns


def _writer(heading: str) -> Writer:
    return sum_of_money if heading.endswith("in money") else per_unit


def _total(name: str, gains: Sequence[_Gain]) -> _Gain:
    columns = zip(*(gain.figures for gain in gains), strict=True)
    return _Gain(name, [sum(column) for column in columns])


def _best_first(gains: Sequence[_Gain]) -> list[_Gain]:
    return sorted(gains, key=lambda gain: -gain.figures[0])


def _rows(headings: Sequence[str], gains: Sequence[_Gain]) -> Rows:
    writers = [_writer(heading) for heading in headings]
    rows = []
    for name, figures, is_rest in gains:
        net, *others = map(figure_cell, figures, writers)
        rows.append([Cell(name, is_rest=is_rest), signed(net), *others])
    return rows


def _abridged(gains: Sequence[_Gain], noun: str, most: int) -> Sequence[_Gain]:
    """The best and the worst rows, around one for all the others, so that the sum stays right."""
    if len(gains) <= most:
        return gains
    end = (most - 1) // 2
    middle = gains[end:-end]
    others = _total(f"({counted(len(middle), f'other {noun}')})", middle)
    return [*gains[:end], others._replace(is_rest=True), *gains[-end:]]


def _table(
    name: str, title: str, headings: list[str], gains: Sequence[_Gain], noun: str, most: int
) -> Table:
    """On the page it leaves out what never earned or cost anything, as cash seldom does."""
    columns = [Column(noun.title(), numeric=False), *map(Column, headings)]
    note = sentences(_NOTE, _MONEY_NOTE if "Net, in money" in headings else "")
    held = [gain for gain in gains if max(map(abs, gain.figures)) > _ROUNDING] or gains[:1]
    if len(held) > most or len(held) < len(gains) - 1:
        note += f" The CSV and the workbook have every {noun}."
    rows = _rows(headings, _abridged(held, noun, most))
    return Table(name, title, columns, rows, note, all_rows=partial(_rows, headings, gains))


def _extremes(name: str, assets: Sequence[_Gain], write: Writer) -> Text:
    """The assets that made and lost the most."""

    def named(gains: Sequence[_Gain]) -> list[str]:
        written = [(gain.name, write(gain.figures[0])) for gain in gains[:_NAMED]]
        return [f"{asset} ({text})" for asset, text in written if text.strip("-0.")]

    best = named([gain for gain in assets if gain.figures[0] > 0])
    worst = named([gain for gain in reversed(assets) if gain.figures[0] < 0])
    made = f"made the most on {joined(best)}" if best else "gained on no asset"
    lost = f"lost the most on {joined(worst)}" if worst else "lost on no asset"
    unit = "in money" if write is sum_of_money else "per unit staked"
    return Text(f"After costs and {unit}, {name} {made}. It {lost}.")


def _by_group(view: View, gains: Sequence[_Gain]) -> list[_Gain]:
    *assets, cash = gains
    by_name = {gain.name: gain for gain in assets}
    groups = [
        _total(group, [by_name[asset] for asset in own])
        for group, own in view.summary["tasks"].items()
    ]
    return _best_first([*groups, cash])


def _contributions(view: View, label: str) -> list[Block]:
    contributions = view.data.run_tables[label].contributions
    if contributions is None or not np.isfinite(contributions.to_numpy()).all():
        return []
    columns = _columns(contributions, is_in_money(view.summary["options"]))
    headings = list(columns)
    names = [*view.summary["assets"], _CASH]
    gains = list(map(_Gain, names, np.column_stack(list(columns.values())).tolist()))
    assets = _best_first(gains)
    name = view.name(label)
    most = within(_ROWS * view.share / len(view.entries), least=7, most=31)
    blocks: list[Block] = [
        _extremes(name, assets, _writer(headings[0])),
        _table("contributions", f"Gains of {name}, by asset", headings, assets, "asset", most),
    ]
    if has_groups(view.summary):
        title = f"Gains of {name}, by group"
        groups = _by_group(view, gains)
        blocks.append(_table("group_contributions", title, headings, groups, "group", most))
    return blocks


def _edge_split(view: View) -> list[Block]:
    """The edge within and between groups, and how much of the gain one asset or group gave."""
    split = fields.applicable(view.summary, fields.SPLIT, view.rivals)
    if not (split and has_groups(view.summary)):
        title = "The largest sources of gain"
        return strategy_table(view, "attribution", title, fields.TOP_GAINS, view.portfolios)
    best = view.rivals[0]
    entry = view.entries[best]
    said = (
        f"Of {best}'s edge of {points(view.gap(best, view.benchmark))} points a year, "
        f"{points(entry.get('edge_within'))} came from its choice of assets within groups, after "
        f"costs, and {points(entry.get('edge_between'))} from how much it held of each group."
    )
    columns = [fields.EDGE, *split, *fields.TOP_GAINS]
    return [
        Text("The edge over the benchmark", "heading"),
        Text(said),
        *strategy_table(view, "attribution", "", columns, view.portfolios),
    ]


def attribution(view: View) -> list[Block]:
    """The section on the sources of the gain."""
    return [*view.by_strategy(_contributions, view.portfolios), *_edge_split(view)]
