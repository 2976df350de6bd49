"""Where the gain came from: which assets and groups, and within groups or between them."""

from functools import partial

import numpy as np
import pandas as pd

from mtportfolio.reports.html.blocks import Block, Cell, Column, Rows, Table, Text
from mtportfolio.reports.html.cells import Writer, figure_cell, signed
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.html.thinning import within
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.numbers import counted, per_unit, points, sum_of_money
from mtportfolio.reports.text.phrases import joined, sentences
from mtportfolio.reports.view import View
from mtportfolio.storage.summaries import is_in_money

_ROWS = 6_000  # In all the tables of assets on a page
_NAMED = 3  # Assets at each end, in a sentence
_CASH = "(cash)"
_NOTE = (
    "Gain is what a holding earned, and cost what trading it took. Without “in money”, each is per "
    "unit first staked, and the net figures add up to the final wealth less 1."
)
_MONEY_NOTE = (
    "In money they add up to the final balance less what was paid in. That depends on when the "
    "money came, so an asset that fell can still have made some."
)


def _figures(contributions: pd.DataFrame, in_money: bool) -> pd.DataFrame:
    """The columns of the page's tables. Those in money come first, if they are wanted."""
    figures = {}
    if in_money:
        figures["Net, in money"] = contributions["money_gain"] - contributions["money_cost"]
        figures["Gain, in money"] = contributions["money_gain"]
        figures["Cost, in money"] = contributions["money_cost"]
    figures["Net"] = contributions["gain"] - contributions["cost"]
    figures["Gain"] = contributions["gain"]
    figures["Cost"] = contributions["cost"]
    names = [*contributions.index[:-1], _CASH]
    return pd.DataFrame({heading: own.to_numpy() for heading, own in figures.items()}, names)


def _writer(heading: str) -> Writer:
    return sum_of_money if heading.endswith("in money") else per_unit


def _best_first(figures: pd.DataFrame) -> pd.DataFrame:
    return figures.sort_values(figures.columns[0], ascending=False, kind="stable")


def _rows(figures: pd.DataFrame) -> list[list[Cell]]:
    writers = [_writer(heading) for heading in figures.columns]
    rows = []
    for name, values in zip(figures.index.tolist(), figures.to_numpy().tolist(), strict=True):
        cells = [figure_cell(value, write) for value, write in zip(values, writers, strict=True)]
        rows.append([Cell(name), signed(cells[0]), *cells[1:]])
    return rows


def _abridged(figures: pd.DataFrame, noun: str, most: int) -> Rows:
    """The best and the worst rows, around one for all the others, so that the sum stays right."""
    if len(figures) <= most:
        return _rows(figures)
    end = (most - 1) // 2
    middle = figures.iloc[end:-end]
    others = middle.sum().to_frame(f"({counted(len(middle), f'other {noun}')})").T
    return _rows(pd.concat([figures.iloc[:end], others, figures.iloc[-end:]]))


def _table(name: str, title: str, figures: pd.DataFrame, noun: str, most: int) -> Table:
    """On the page it leaves out what never earned or cost anything, as cash seldom does."""
    columns = [Column(noun.title(), numeric=False), *map(Column, figures.columns)]
    note = sentences(_NOTE, _MONEY_NOTE if "Net, in money" in figures else "")
    held = figures[(figures != 0).any(axis=1)]
    if len(held) > most or len(held) < len(figures) - 1:
        note += f" The workbook has every {noun}."
    rows = _abridged(figures.iloc[:1] if held.empty else held, noun, most)
    return Table(name, title, columns, rows, note, all_rows=partial(_rows, figures))


def _extremes(name: str, figures: pd.DataFrame) -> Text:
    """The assets that made and lost the most."""
    write = _writer(figures.columns[0])
    net = figures.iloc[:, 0]
    nothing = write(0)
    shown = [(asset, gain) for asset, gain in net.items() if write(gain) != nothing]
    gains = [f"{asset} ({write(gain)})" for asset, gain in shown if gain > 0][:_NAMED]
    losses = [f"{asset} ({write(gain)})" for asset, gain in shown[::-1] if gain < 0][:_NAMED]
    made = f"made the most on {joined(gains)}" if gains else "gained on no asset"
    lost = f"lost the most on {joined(losses)}" if losses else "lost on no asset"
    unit = "in money" if write is sum_of_money else "per unit staked"
    return Text(f"After costs and {unit}, {name} {made}. It {lost}.")


def _contributions(view: View, label: str) -> list[Block]:
    contributions = view.data.run_tables[label].contributions
    if contributions is None or not np.isfinite(contributions.to_numpy()).all():
        return []
    name = view.name(label)
    most = within(_ROWS * view.share / len(view.entries), least=7, most=31)
    figures = _figures(contributions, is_in_money(view.summary["options"]))
    assets = _best_first(figures)
    blocks: list[Block] = [
        _extremes(name, assets),
        _table("contributions", f"Gains of {name}, by asset", assets, "asset", most),
    ]
    tasks = view.summary["tasks"]
    if len(tasks) > 1 and not view.summary["turns"]:
        homes = {asset: group for group, own in tasks.items() for asset in own}
        groups = figures.groupby([*map(homes.get, figures.index[:-1]), _CASH]).sum()
        title = f"Gains of {name}, by group"
        blocks.append(_table("group_contributions", title, _best_first(groups), "group", most))
    return blocks


def _edge_split(view: View) -> list[Block]:
    """The edge within and between groups, and how much of the gain one asset or group gave."""
    split = fields.applicable(view.summary, fields.SPLIT, view.rivals)
    if not split:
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
