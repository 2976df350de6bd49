"""Which assets were in an index, and when. The first of `_LAYOUTS` that matches reads a table."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.data_sources.files.cells import CellGrid, excerpt
from mtportfolio.data_sources.files.column_names import columns_called, key, role, with_role
from mtportfolio.data_sources.files.dates import is_date, is_full_date
from mtportfolio.data_sources.files.find_records import RecordFinder
from mtportfolio.data_sources.files.formats import naming
from mtportfolio.data_sources.files.forms import SPELLS
from mtportfolio.data_sources.files.numerals import MISSING, is_number, is_word
from mtportfolio.data_sources.files.records import Records, open_records
from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.notices import notify
from mtportfolio.options import ReadingOptions

_FORM = replace(SPELLS, takes=("date",))
_OPEN = re.compile(rf"{MISSING}|present|current|now|today|active|0|.*(9999|2999|2099).*")
_CHANGE = re.compile(
    r"(?i)(add(ed|itions?|s)?|remov(ed?|als?|es)|delet(ed?|ions?)|drop(ped)?|join(ed|ers?)?"
    r"|leave(rs?)?|in|out|inclu(ded|sions?)|exclu(ded|sions?))([ _](ticker|symbol|security)s?)?"
    r"|纳入|剔除"
)
_INDEX_HEADING = re.compile(r"(?i)ind(ex|ice|no)|universe|benchmark|gvkeyx|^list$|指数")
_INDEX_NAME = re.compile(
    r"(?i)s&p|^sp[x\d]|russell|nasdaq.?100|^ndx|dow jones|ftse|^[ms]?dax|stoxx|msci|nikkei|topix"
    r"|csi ?\d|nifty|^(large|mid|small)(.?cap)?$"
)
_IN_PLACE_OF_A_LOG = (
    "A log may lack the first members. Write a row for each spell in the columns asset,start,end, "
    "with start blank for those first members and end blank for the current ones. Or list all the "
    "members on each date, in the columns date,tickers."
)
_LISTS = ("concode", "constituents", "members", "components")  # Headings of the assets
_IN = re.compile(r"(?i)1(\.0)?|true|yes|x")
_OUT = re.compile(r"(?i)0([.,]0*)?%?|false|no")


class Membership(NamedTuple):
    """Spells in the columns `asset`, `start` and `end`, with NaT where open, and the layout."""

    spells: pd.DataFrame
    layout: str


class _Layout(NamedTuple):
    description: str
    matches: Callable[[Records], bool]
    read: Callable[[Records, str | None], pd.DataFrame]


def read_membership(given: Any, reading: ReadingOptions) -> Membership:
    """The spells of membership in a file, a DataFrame, a dict or a list of rows."""
    what = as_typed("--membership")
    with naming(what):
        records = _records(open_records(given, _FORM, what, reading))
        for layout in _LAYOUTS:
            if layout.matches(records):
                return Membership(layout.read(records, reading.date_order), layout.description)
        raise InputError(
            f"{records.grid.place} needs the columns asset,start,end, or a date and that day's "
            f"members on each row, but it begins {excerpt(records.header)}. Say which columns are "
            f"which, as in {records.grid.hints.adding(asset='HEADING', start='HEADING')}."
        )


def _records(grid: CellGrid) -> Records:
    """The rows under a header of spells, or else those from the first that has a date."""
    finder = RecordFinder(grid, _FORM)
    finder.find_header()
    if finder.columns and not grid.hints.get("date"):
        return finder.records()
    dated = [i for i, row in enumerate(finder.rows) if _has_date_and_more(row)]
    if not dated and with_role(dict(enumerate(finder.rows[0])), "date"):
        dated = [1]  # Under such a heading, a spreadsheet's serial numbers are dates too.
    if not dated:
        finder.require_columns()
    return finder.records_from(len(grid.header) if grid.header else dated[0])


def _has_date_and_more(row: list[str]) -> bool:
    return any(map(is_full_date, row)) and sum(map(bool, row)) > 1


def _date_columns(records: Records) -> list[int]:
    """The columns that have no role yet, and hold dates wherever they hold anything."""
    found = []
    for j in records.unused():
        cells = [cell for cell in records.distinct(j) if not _OPEN.fullmatch(cell)]
        is_day = is_date if role(records.header[j]) == "date" else is_full_date
        if cells and all(map(is_day, cells)):
            found.append(j)
    return found


def _is_log(records: Records) -> bool:
    """Whether headings over names, or the cells of a column, speak of additions and removals."""
    if "end" in records.columns and any(map(is_date, records.cells("end"))):
        return False
    return any(_tells_changes(records, j) for j in range(len(records.header)))


def _tells_changes(records: Records, j: int) -> bool:
    words = [cell for cell in records.distinct(j) if cell == "-" or not _OPEN.fullmatch(cell)]
    if not words or any(map(is_full_date, words)):
        return False
    if _CHANGE.fullmatch(records.header[j]):
        return any(map(is_word, words))
    letters = set(words) in ({"+", "-"}, {"1", "-1"}, {"A", "D"}, {"A", "R"}, {"I", "O"})
    return j in records.unused() and (letters or all(map(_CHANGE.fullmatch, words)))


def _refuse_log(records: Records, order: str | None) -> pd.DataFrame:
    raise InputError(f"{records.grid.place} is a log of changes. {_IN_PLACE_OF_A_LOG}")


def _has_named_spells(records: Records) -> bool:
    return "asset" in records.columns


def _read_named_spells(records: Records, order: str | None) -> pd.DataFrame:
    lacking = [name for name in ("start", "end") if name not in records.columns]
    dates = _date_columns(records)
    if not lacking or not dates:
        return _spells(records, order)
    [name] = lacking
    completed = replace(records, columns=records.columns | {name: dates[0]})
    # One date on every row is more likely the day on which the list was made.
    if len(dates) > 1 or len(records.distinct(dates[0])) == 1 or not _in_order(completed, order):
        raise records.cannot_tell(name, dates[0])
    text = f"{records.grid.place}: the column {records.title(dates[0])} was read as the {name}."
    notify("column-used", "caution", text)
    return _spells(completed, order)


def _has_two_dates(records: Records) -> bool:
    return len(_date_columns(records)) == 2 and not records.grid.hints.get("date")


def _read_two_dates(records: Records, order: str | None) -> pd.DataFrame:
    dates = _date_columns(records)
    asset = _asset_column(records)
    for start, end in permutations(dates):
        named = replace(records, columns={"asset": asset, "start": start, "end": end})
        if _in_order(named, order):
            text = (
                f"{records.grid.place}: the columns {records.title(start)} and "
                f"{records.title(end)} were read as the start and the end."
            )
            notify("column-used", "info", text)
            return _spells(named, order)
    raise records.cannot_tell("start", dates[0])


def _asset_column(records: Records) -> int:
    """The column of names: the best known one, or else the only one that could be."""
    dates = _date_columns(records)
    others = [j for j in records.unused() if j not in dates and any(records.column(j))]
    names = {j: records.header[j] for j in others}
    known = columns_called(names, records.grid.hints.get("asset") or "")
    known += [j for j in others if key(names[j]) in _LISTS] + with_role(names, "asset")
    if known:
        return known[0]
    return _only_one(records, others)


def _only_one(records: Records, columns: list[int]) -> int:
    varied = [j for j in columns if len(records.distinct(j)) > 1 and not _tells_indices(records, j)]
    candidates = varied or columns
    if len(candidates) != 1:
        raise InputError(
            f"{records.grid.place}: cannot tell which column holds the assets. Write "
            f"{records.advice('asset', 'HEADING')}, unless the columns are additions and removals. "
            f"{_IN_PLACE_OF_A_LOG}"
        )
    return candidates[0]


def _dates_of(records: Records, order: str | None) -> tuple[Any, Any]:
    """Each row's start and end, or NaT. One order of day and month holds for both."""
    count = len(records.rows)
    cells = []
    for name in ("start", "end"):
        cells += records.cells(name) if name in records.columns else [""] * count
    known = [k for k, cell in enumerate(cells) if not _OPEN.fullmatch(cell)]
    days = np.full(2 * count, "NaT", dtype="datetime64[D]")
    days[known] = records.days([k % count for k in known], [cells[k] for k in known], order)
    return days[:count], days[count:]


def _in_order(records: Records, order: str | None) -> bool:
    starts, ends = _dates_of(records, order)
    return not (ends < starts).any()


def _spells(records: Records, order: str | None) -> pd.DataFrame:
    assets = records.texts("asset")
    starts, ends = _dates_of(records, order)
    if (ends < starts).any():
        row = int((ends < starts).argmax())
        raise InputError(
            f"{records.grid.where(row)}: {assets[row]} ends on {ends[row]}, before it starts on "
            f"{starts[row]}. Correct the dates."
        )
    spells = _frame(assets, starts, ends)
    _refuse_several_indices(records, spells)
    return spells


def _frame(assets: Any, starts: Any, ends: Any) -> pd.DataFrame:
    spells = pd.DataFrame({"asset": assets, "start": starts, "end": ends})
    return spells.astype({"start": "datetime64[us]", "end": "datetime64[us]"})


def _tells_indices(records: Records, j: int) -> bool:
    """Whether a column's heading or cells say that it names several indices."""
    cells = list(filter(None, records.distinct(j)))
    if len(cells) < 2 or any(is_number(cell) and not cell.isdigit() for cell in cells):
        return False
    numbers_rows = len(cells) == len(records.rows) and all(map(str.isdigit, cells))
    if _INDEX_HEADING.search(records.header[j]) and not numbers_rows:
        return not any(map(is_full_date, cells))
    return role(records.header[j]) != "asset" and all(map(_INDEX_NAME.search, cells))


def _moves_assets(records: Records, j: int, spells: pd.DataFrame) -> bool:
    """Whether a column has a few labels, and an asset's spell under one meets one under another."""
    labels = records.distinct(j)
    describes = re.search(r"(?i)name|sector|industr|reason|status|exch", records.header[j])
    if describes or role(records.header[j]) or not all(labels) or any(map(is_full_date, labels)):
        return False
    ordered = spells.assign(label=records.column(j)).sort_values("start", na_position="first")
    following = ordered.groupby("asset").shift(-1)
    apart = following["start"] > ordered["end"] + pd.Timedelta(days=5)
    moved = following["label"].notna() & (following["label"] != ordered["label"]) & ~apart
    return 2 * len(labels) <= len(spells) and bool(moved.any())


def _refuse_several_indices(records: Records, spells: pd.DataFrame | None) -> None:
    if records.grid.hints.get("only"):
        return
    for j in records.unused():
        if _tells_indices(records, j) or (spells is not None and _moves_assets(records, j, spells)):
            cells = records.distinct(j)
            raise InputError(
                f"{records.grid.place}: the column {records.title(j)} tells several indices apart "
                f"({listing(cells, 5)}). To keep one, write {records.advice('only', cells[0])}. To "
                f"merge them all, write {records.advice('skip', records.title(j))}."
            )


def _date_column(records: Records) -> int:
    stated = columns_called(dict(enumerate(records.header)), records.grid.hints.get("date") or "")
    return (stated or _date_columns(records))[0]


def _has_one_date(records: Records) -> bool:
    dates = _date_columns(records)
    return len(dates) == 1 or bool(dates and records.grid.hints.get("date"))


def _beside_dates(records: Records) -> list[int]:
    date = _date_column(records)
    return [j for j in records.unused() if j != date and any(records.column(j))]


def _are_flags(cells: list[str]) -> bool:
    return all(
        _IN.fullmatch(cell) or _OUT.fullmatch(cell) or _OPEN.fullmatch(cell) for cell in cells
    )


def _is_grid_of_flags(records: Records) -> bool:
    if not _has_one_date(records):
        return False
    others = _beside_dates(records)
    return bool(others) and all(
        records.header[j] and _are_flags(records.distinct(j)) for j in others
    )


def _read_flags(records: Records, order: str | None) -> pd.DataFrame:
    others = _beside_dates(records)
    lists = [[records.header[j] for j in others if _IN.fullmatch(row[j])] for row in records.rows]
    return _from_lists(records, lists, order)


def _has_a_cell_for_each(records: Records) -> bool:
    """Whether the members' names run on past the header, or stand under numbered headings."""
    if not _has_one_date(records):
        return False
    headings = [records.header[j] for j in _beside_dates(records)]
    return len(headings) > 1 and all(re.fullmatch(r"\D*\d+|", name) for name in headings[1:])


def _read_cells(records: Records, order: str | None) -> pd.DataFrame:
    others = _beside_dates(records)
    return _from_lists(records, [[row[j] for j in others] for row in records.rows], order)


def _read_lists(records: Records, order: str | None) -> pd.DataFrame:
    """Each date's members in one cell, or on a row each."""
    date = _date_column(records)
    records = replace(records, columns={"asset": _asset_column(records)})
    _refuse_several_indices(records, None)
    cells = records.cells("asset")
    dates = records.distinct(date)
    # With a row for each member, a space is part of a name.
    has_marks = len(dates) < len(cells) or re.search(r"[,;|]", "".join(cells))
    lists = [re.split(r"[,;|]" if has_marks else r"\s+", cell) for cell in cells]
    if len(dates) > 1 and max(map(len, lists)) == 1 and len(set(cells)) == len(cells):
        raise InputError(
            f"{records.grid.place} names each asset once. If {records.title(date)} is the day on "
            f"which it joined, write {records.advice('start', records.title(date))}."
        )
    for i in _marked_as_out(records):
        lists[i] = []
    lists = [[name.strip(" '\"[]{}") for name in names] for names in lists]
    return _from_lists(records, lists, order)


def _marked_as_out(records: Records) -> list[int]:
    """The rows that have a weight of 0, or that a column of ones and zeros marks as no members."""
    rows = []
    for j in _beside_dates(records):
        if role(records.header[j]) == "weight" or _are_flags(records.distinct(j)):
            rows += [i for i, cell in enumerate(records.column(j)) if _OUT.fullmatch(cell)]
    return rows


def _from_lists(records: Records, lists: list[list[str]], order: str | None) -> pd.DataFrame:
    """The spells, from the names that each row lists as members from its date's close."""
    days = records.days(list(range(len(lists))), records.column(_date_column(records)), order)
    members: dict[Any, set[str]] = {}
    for day, names in zip(days, lists, strict=True):
        members.setdefault(day, set()).update(filter(None, names))
    since: dict[str, Any] = {}
    spells = []
    for day in sorted(members):
        for asset in sorted(since.keys() - members[day]):
            spells.append((asset, since.pop(asset), day))
        since |= dict.fromkeys(sorted(members[day] - since.keys()), day)
    spells += [(asset, start, np.datetime64("NaT", "D")) for asset, start in since.items()]
    if not spells:
        raise InputError(f"{records.grid.place} lists no member. Add some.")
    return _frame(*map(np.array, zip(*spells, strict=True)))


_LAYOUTS = (
    _Layout("membership, as a log of changes", _is_log, _refuse_log),
    _Layout(SPELLS.description, _has_named_spells, _read_named_spells),
    _Layout(SPELLS.description, _has_two_dates, _read_two_dates),
    _Layout("membership, with a column for each asset", _is_grid_of_flags, _read_flags),
    _Layout("membership, with a cell for each member", _has_a_cell_for_each, _read_cells),
    _Layout("membership, with a list of members for each date", _has_one_date, _read_lists),
)
