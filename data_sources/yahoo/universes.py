"""Ready lists of Yahoo tickers in groups, as small files that a user can copy and edit."""

from pathlib import Path

from mtportfolio.data_sources.files.hints import names_a_file
from mtportfolio.errors import unknown

UNIVERSES = {
    "us-sectors": "66 large US stocks, six in each of 11 sectors",
    "us-sectors-small": "20 large US stocks, four in each of five sectors",
    "regions": "9 funds: large stocks, small stocks and government bonds in each of 3 regions",
}
_FOLDER = Path(__file__).parent / "universes"


def universe_file(name: str) -> Path:
    """The file of the ready universe with this name, or else the user's file at this path."""
    if name in UNIVERSES:
        return _FOLDER / f"{name}.csv"
    if not name or not names_a_file(name):
        raise unknown("universe", name, UNIVERSES, "(and there is no such file)")
    return Path(name).expanduser()


def rebase_universe(text: str, base: Path) -> str:
    """Tickers as they are, or `@FILE` with its path made to start from `base`."""
    moved = base / text.removeprefix("@")
    if text.startswith("@") and names_a_file(moved):
        return f"@{moved}"
    return text
