"""Matching the names in a side table with those of the market."""

from collections import Counter
from collections.abc import Collection, Iterable

import pandas as pd

from mtportfolio.errors import InputError, listing, unknown
from mtportfolio.notices import notify


def folded(name: str) -> str:
    """A name without its case and punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


def respelt(table: pd.DataFrame, known: Collection[str]) -> pd.DataFrame:
    """A table whose headings have the letter case of the known names, where that is clear."""
    counts = Counter(name.casefold() for name in known)
    counts.update(name.casefold() for name in table.columns)
    spelt = {name.casefold(): name for name in known}
    clear = (name for name in table.columns if counts[name.casefold()] == 2)
    return table.rename(columns={name: spelt.get(name.casefold(), name) for name in clear})


def matched(
    given: Iterable[str], known: Collection[str], flag: str, noun: str = "asset"
) -> tuple[list[str], list[str]]:
    """The known names that a table lacks, and the names in it that are not known.

    A table that has no known name, or that spells one another way, is refused.
    """
    names = dict.fromkeys(given)
    wanted = set(known)
    lacking = [name for name in known if name not in names]
    strangers = [name for name in names if name not in wanted]
    spellings = set(map(folded, lacking))
    for name in strangers:
        if len(lacking) == len(known) or folded(name) in spellings:
            raise unknown(noun, name, lacking, f"in {flag}")
    return lacking, strangers


def require_all(
    given: Iterable[str], known: Collection[str], flag: str, noun: str = "asset"
) -> None:
    """Refuse a table that lacks a known name, and say if it has others too."""
    lacking, strangers = matched(given, known, flag, noun)
    if lacking:
        hint = f" It has {listing(strangers, 5)}, which the market lacks." if strangers else ""
        raise InputError(f"{flag} has nothing for {listing(lacking, 10)}.{hint} Add each {noun}.")
    say_unused(strangers, flag)


def say_unused(strangers: list[str], flag: str) -> None:
    """Give a notice of the names in a table that the market lacks, if there are any."""
    if strangers:
        text = f"Names in {flag} that the market lacks were left out: {listing(strangers, 5)}."
        notify("unused-names", "info", text)
