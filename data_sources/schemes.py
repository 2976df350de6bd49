"""The sources that are written `SCHEME:TEXT`, such as `yahoo:AAPL` and `french:@industries`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from mtportfolio.data_sources.french import universes as french_universes
from mtportfolio.data_sources.panel import Panel
from mtportfolio.data_sources.yahoo import universes as yahoo_universes
from mtportfolio.options import ReadingOptions


@dataclass(frozen=True)
class Scheme:
    """A kind of source that is downloaded.

    Attributes:
        read: The panel for the text after the colon, given the options and whether a costly
            look-up of sectors is wanted.
        pin_end: Whether the source grows, so that a saved config must hold the last date used.
        rebase_path: That text, with any path in it made to start from a folder.
        universes: A description of each ready universe, by the name that follows `@`.
    """

    read: Callable[[str, ReadingOptions, bool], Panel]
    pin_end: bool
    rebase_path: Callable[[str, Path], str]
    universes: Mapping[str, str]


# The readers are imported when used, so that a run on a bundled set starts quickly.
def _read_yahoo(text: str, reading: ReadingOptions, sectors: bool) -> Panel:
    from mtportfolio.data_sources.yahoo.read import read_yahoo

    return read_yahoo(text, reading, sectors)


def _read_french(text: str, reading: ReadingOptions, sectors: bool) -> Panel:
    from mtportfolio.data_sources.french.read import read_french

    return read_french(text, reading)


SCHEMES = {
    "yahoo": Scheme(
        _read_yahoo,
        pin_end=True,
        rebase_path=yahoo_universes.rebase_universe,
        universes=yahoo_universes.UNIVERSES,
    ),
    "french": Scheme(
        _read_french,
        pin_end=True,
        rebase_path=lambda text, _: text,
        universes={name: one.description for name, one in french_universes.UNIVERSES.items()},
    ),
}


def split_scheme(source: object) -> tuple[str, str] | None:
    """A source's key in `SCHEMES` and the text after the colon, or None if it has no scheme."""
    if not isinstance(source, str):
        return None
    name, colon, text = source.partition(":")
    if colon and name.lower() in SCHEMES:
        return name.lower(), text
    return None


def universes() -> dict[str, str]:
    """A description of each ready universe, by its source, such as `french:@industries`."""
    return {
        f"{prefix}:@{name}": description
        for prefix, scheme in SCHEMES.items()
        for name, description in scheme.universes.items()
    }
