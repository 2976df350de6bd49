"""Whose each row of a long table is."""

import numpy as np

from mtportfolio.data_sources.files.cells import Positions
from mtportfolio.data_sources.files.column_names import VALUES, key, role, with_role
from mtportfolio.data_sources.files.numerals import is_number, is_word
from mtportfolio.data_sources.files.table import ParsedTable
from mtportfolio.errors import InputError


def asset_column(table: ParsedTable) -> int | None:
    """The column that says whose each row is, if the table is long."""
    names, top = table.header.names, table.grid.pick(slice(1000))
    if table.times is None:
        return None
    times = table.times
    repeats = len(np.unique(times[:200_000])) <= 0.75 * len(times[:200_000])
    valued = bool(with_role(names, *VALUES, "weight"))
    for j in with_role(names, "asset"):
        if key(names[j]) == "id" and len(table.grid.texts(j)[1]) == len(times):
            continue  # It numbers the rows.
        texts = top.texts(j)[1]
        numbered = key(names[j]) in ("name", "id") and texts[0].isdigit()
        if numbered and len(table.grid.texts(j)[1]) == 1:
            continue  # A vendor's own number names the asset less well than the file does.
        whole = all(text.isdigit() or not is_number(text) for text in texts)
        several = j in table.words and sum(map(is_word, texts)) > 1
        if (
            whole
            and any(texts)
            and (repeats or several or (valued and (j in table.words or len(texts) < 9)))
        ):
            return j
    if not repeats or len(names) > 20:
        return None
    kinds = (None, "currency") if with_role(names, "rate") else (None,)
    free = (j for j in names if role(names[j]) in kinds and any(map(is_word, top.texts(j)[1])))
    return next(free, None)


def row_owners(table: ParsedTable, label: int) -> tuple[Positions, list[str]]:
    """Each row's asset, as a position in the list of names."""
    grid = table.grid
    codes, texts = grid.texts(label)
    grid.check_decoded(texts)
    seen: dict[str, int] = {}
    positions = np.zeros(len(texts), dtype=np.int32)
    assets: list[str] = []
    for code in np.flatnonzero(np.bincount(codes, minlength=len(texts))):
        text = texts[code]
        positions[code] = seen.setdefault(text.casefold().rstrip("."), len(assets))
        if positions[code] == len(assets):
            assets.append(text)
        if not text or assets[positions[code]] != text:
            problem = f"{text!r} is spelt {assets[positions[code]]!r} elsewhere"
            raise InputError(
                f"{grid.where(int((codes == code).argmax()))}, column {table.header.names[label]}: "
                f"{problem if text else 'the name is missing'}. Give each asset one name."
            )
    owners = positions[codes]
    tickers = [j for j, name in table.header.names.items() if key(name) == "ticker"]
    if key(table.header.names[label]) == "permno" and tickers:
        assets = _latest_tickers(table, tickers[0], owners, assets)
    return owners, assets


def _latest_tickers(
    table: ParsedTable, column: int, owners: Positions, ids: list[str]
) -> list[str]:
    """Names for securities whose tickers change and are reused: the last, made unique by the id."""
    assert table.times is not None
    codes, texts = table.grid.texts(column)
    rows = np.argsort(table.times, kind="stable")
    rows = rows[np.array([bool(text) for text in texts])[codes[rows]]]
    last = np.full(len(ids), -1)
    np.maximum.at(last, owners[rows], np.arange(len(rows)))
    tickers = [texts[codes[rows[k]]] if k >= 0 else id_ for k, id_ in zip(last, ids, strict=True)]
    distinct, counts = np.unique(tickers, return_counts=True)
    shared = set(distinct[counts > 1])
    return [f"{t}-{id_}" if t in shared else t for t, id_ in zip(tickers, ids, strict=True)]
