"""Numbers as people write them: either decimal mark, thousands, currency and percent signs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mtportfolio.data_sources.files.cells import CellGrid, clean
from mtportfolio.data_sources.files.column_names import CURRENCY_CODES
from mtportfolio.errors import InputError

MISSING = (
    r"(?i)(|[-–—.?]+|n[./]?a\.?|nan|nat|null|none|nil|nd|n/d|k\.a\.|<na>|\\n|missing"
    r"|#(n/?[avdb].*|[^\d]+[!?]|div/0!))"
)
CURRENCY = rf"(?:US|[ACR]|HK|NZ)?\$|[€£¥₹₩₽₺₪]|{CURRENCY_CODES}|zł|kr\.?|Fr\.|円|元|원"
_TRUE_NUMBER = r"[-+]?\d\.\d*e[-+]\d+"
_PLAIN = {
    ".": r"[-+]?((\d+|[1-9]\d{0,2}(,\d\d\d?)*,\d{3})(\.\d*)?|\.\d+)([eE][-+]?\d+)?",
    ",": r"[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)([eE][-+]?\d+)?",
}
_NUMBER = re.compile(
    rf"[-+−(]?\s?({CURRENCY})?\s?[-+−]?[.,]?\d[\d.,'’ ]*([eE][-+]?\d+)?\s?(%|{CURRENCY}|p)?[-)]?"
)
_SIGNS = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "p": "GBp", "GBX": "GBp", "¥": "JPY"}
_MULTIPLES = {"[Kk]": 1e3, "M": 1e6, "B": 1e9, "T": 1e12}
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Numbers:
    """A column of numbers, with NaN for blanks, and the sign that was written with them."""

    values: NDArray[np.float64]
    percent: bool = False
    currency: str | None = None


def is_number(text: str) -> bool:
    """Whether a clean cell could be a number."""
    return _NUMBER.fullmatch(text) is not None


def is_word(text: str) -> bool:
    """Whether a clean cell is neither a number nor a way of saying that there is none."""
    return not is_number(text) and re.fullmatch(MISSING, text) is None


def _matches(cells: pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def _is_typed(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type))


def _bare(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells without the signs and spaces that do not change a number's value."""
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
    cells = pc.utf8_trim(cells, " \t\r\n\0\u200b\u200e\u200f\ufeff")
    if _matches(cells, r"[-+]?[\d.,]*").all():
        return cells
    for pattern, replacement in (
        (r"""^(?:=?"(.*)"|'(.*))$""", r"\1\2"),
        (rf"^([-+(]?) ?(?:{CURRENCY}) ?", r"\1"),
        (rf"(\d\.?) ?(?:{CURRENCY}|%|p)([-)]?)$", r"\1\2"),
        (r"^\((\d.*)\)$|^(\d.*)-$", r"-\1\2"),
        (r"[ '’](\d{3})", r"\1"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def decimal_mark(
    grid: CellGrid, columns: Sequence[int], stated: str | None, others: Sequence[int] = ()
) -> str:
    """The decimal mark of these columns, from the first that shows it, or else from `others`."""
    if stated:
        return stated
    doubt: tuple[int, str] | None = None
    for j in (*columns, *others):
        cells = grid.pick(slice(_SAMPLE_ROWS)).column(j)
        if _is_typed(cells):
            continue
        cells = _bare(cells.cast(pa.string()).fill_null(""))
        written = ~_matches(cells, _TRUE_NUMBER)
        point, comma = (written & _matches(cells, _PLAIN[mark]) for mark in ".,")
        points, commas = (point & ~comma).sum(), (comma & ~point).sum()
        if points or commas:
            return "." if points >= commas else ","
        either = point & comma & _matches(cells, ".*,.*" if grid.delimiter == "," else ".*[.,].*")
        if doubt is None and either.any() and j in columns:
            doubt = int(either.argmax()), cells[int(either.argmax())].as_py()
    if doubt:
        raise InputError(
            f"{grid.where(doubt[0])}: the mark in {doubt[1]!r} could separate decimals or "
            "thousands. Give the decimal mark with --decimal . or --decimal ,"
        )
    return "."


def read_numbers(
    grid: CellGrid, j: int, name: str, mark: str, codes: bool = False, scaled: bool = False
) -> Numbers:
    """A column of numbers.

    With `codes`, a capital letter stands for a missing one. With `scaled`, 1.3M is 1,300,000.
    """
    written = grid.column(j)
    if _is_typed(written):
        return Numbers(np.asarray(written.cast(pa.float64(), safe=False)))
    written = written.cast(pa.string()).fill_null("")
    if mark == "." or not pc.any(pc.match_substring(written, ".")).as_py():
        plain = written if mark == "." else pc.replace_substring(written, ",", ".")
        try:
            blank = pc.is_in(plain, pa.array(["", "NA", "#N/A", "null"]))
            return Numbers(np.asarray(pc.if_else(blank, None, plain).cast(pa.float64())))
        except pa.ArrowInvalid:
            pass
    cells, scale = _bare(written), np.ones(len(written))
    for letter, size in _MULTIPLES.items() if scaled else ():
        scale[_matches(cells, rf".*\d ?{letter}")] = size
        cells = pc.replace_substring_regex(cells, rf"(\d) ?{letter}$", r"\1")
    true = _matches(cells, _TRUE_NUMBER)
    good = true | _matches(cells, _PLAIN[mark])
    bad = ~good & ~_matches(cells, MISSING + ("|(?-i:[A-Z])" if codes else ""))
    if bad.any():
        row = int(bad.argmax())
        text = clean(written[row].as_py())[:60]
        grid.check_decoded([text])
        remedy = "Correct it, or leave the cell empty."
        if is_number(text):
            remedy = f"The decimal mark was taken to be {mark!r}. Correct it, or set --decimal."
        raise InputError(f"{grid.where(row)}, column {name}: {text!r} is not a number. {remedy}")
    plain = pc.replace_substring(cells, "," if mark == "." else ".", "")
    plain = pc.if_else(true, cells, pc.replace_substring(plain, ",", "."))
    values = np.asarray(pc.if_else(good, plain, None).cast(pa.float64())) * scale
    percent = np.asarray(pc.match_substring(written, "%")) & good
    if percent.any() and (odd := good & ~percent & (values != 0)).any():
        raise InputError(
            f"{grid.where(int(odd.argmax()))}, column {name}: this number has no percent sign, "
            f"but the one on {grid.line(int(percent.argmax()))} has. Write them all one way."
        )
    return Numbers(values, bool(percent.any()), currency_of(written[int(good.argmax())].as_py()))


def currency_of(text: str) -> str | None:
    """The currency that is written beside a number or in a column's name."""
    found = re.search(rf"(?<![A-Za-z])({CURRENCY})(?![A-Za-z])|(?<=\d)p$", text)
    return _SIGNS.get(found[0], found[0]) if found else None
