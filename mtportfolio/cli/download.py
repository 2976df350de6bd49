"""`mtportfolio download`: fill the cache, save prices to a file, or copy a ready universe."""

import re
from typing import TYPE_CHECKING, Any

import click

import mtportfolio
from mtportfolio.cli.shared import say_notices
from mtportfolio.errors import InputError, as_typed
from mtportfolio.notices import notices_in
from mtportfolio.options import OPTIONS

if TYPE_CHECKING:
    from mtportfolio.data_sources.download import Download

_FRENCH = "french:"
_NOUNS = {"prices": ("Adjusted closes", "ticker"), "returns": ("Returns", "portfolio")}


@click.command(short_help="Fill the cache from Yahoo or French's library, or save to a file.")
@click.argument("tickers", nargs=-1, metavar="TICKER...")
@click.option("--start", metavar="DATE", help="The first day to save, as YYYY-MM-DD.")
@click.option("--end", metavar="DATE", help="The last day to save, as YYYY-MM-DD.")
@click.option("-o", "--out", metavar="FILE", help="Save to this .csv, .xlsx or .parquet file.")
@click.option("--refresh", is_flag=True, help=OPTIONS["refresh"].help)
@click.option("--offline", is_flag=True, help=OPTIONS["offline"].help)
@click.option("--repair", is_flag=True, help=OPTIONS["repair"].help)
@click.option("--accept-yahoo", is_flag=True, help=OPTIONS["accept_yahoo"].help)
@click.option("--no-sectors", is_flag=True, help="Skip the look-up of sectors.")
@click.option(
    "--copy",
    metavar="UNIVERSE",
    help="Download nothing, but print a ready universe, or save it to --out, to be edited.",
)
def download(
    tickers: tuple[str, ...], out: str | None, no_sectors: bool, copy: str | None, **reading: Any
) -> None:
    """Fill the cache with Yahoo's adjusted closes, and with --out save them to a file.

    Give tickers, such as AAPL MSFT, or one universe: @us-sectors or @my-groups.csv. For returns
    from Kenneth French's library, give french:NAME or french:@industries.
    """
    if copy is not None and not tickers:
        _copy(copy, out)
        return
    if copy is not None or not tickers:
        raise InputError(
            "Give either tickers, such as AAPL MSFT, or "
            f"{as_typed('--copy', placeholder='UNIVERSE')}."
        )
    sources = _sources(tickers)
    if out is not None and len(sources) > 1:
        raise InputError(
            f"{as_typed('--out')} saves one source. Download each data set, and the tickers, alone."
        )
    for source in sources:
        _say_done(mtportfolio.download(source, out, sectors=not no_sectors, **reading))


def _copy(universe: str, out: str | None) -> None:
    copied = mtportfolio.download(universe, out, copy=True)
    if out is None:
        click.echo(copied.table.to_csv(index=False, lineterminator="\n"), nl=False)
    else:
        click.echo(f"Edit {copied.path}, and use it as the source yahoo:@{copied.path}")


def _sources(words: tuple[str, ...]) -> list[str]:
    """Each of French's data sets, and then all the tickers as one source."""
    sources = [word for word in words if word.lower().startswith(_FRENCH)]
    tickers = [re.sub("(?i)^yahoo:", "", word) for word in words if word not in sources]
    if tickers:
        sources.append(",".join(tickers))
    return sources


def _say_done(done: "Download") -> None:
    say_notices(notices_in({"notices": done.notices}))
    values, noun = _NOUNS[done.kind]
    dates = done.table.index
    count = done.table.shape[1]
    if count > 1:
        noun += "s"
    click.echo(
        f"{values} of {count} {noun}, {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}, are in "
        f"{done.path}"
    )
