"""`mtportfolio download`: fill the cache, save prices to a file, or copy a ready universe."""

import re
from typing import Any

import click

import mtportfolio
from mtportfolio.cli.shared import say_notices
from mtportfolio.errors import InputError
from mtportfolio.notices import notices_in
from mtportfolio.options import OPTIONS

_FRENCH = "french:"
_NOUNS = {"prices": ("Adjusted closes", "ticker"), "returns": ("Returns", "portfolio")}


@click.command(short_help="Fill the cache from Yahoo or French's library, or save to a file.")
@click.argument("tickers", nargs=-1, metavar="TICKER...")
@click.option("--start", metavar="DATE", help="The first day to save, as YYYY-MM-DD.")
@click.option("--end", metavar="DATE", help="The last day to save, as YYYY-MM-DD.")
@click.option("-o", "--out", metavar="FILE", help="Save to this .csv, .xlsx or .parquet file.")
@click.option("--refresh", is_flag=True, help="Download again, even what is cached.")
@click.option("--offline", is_flag=True, help="Use the cache, however old, and download nothing.")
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
    if bool(tickers) == (copy is not None):
        raise InputError("Give either tickers, such as AAPL MSFT, or --copy UNIVERSE.")
    if copy is not None:
        got = mtportfolio.download(copy, out, copy=True)
        if out is None:
            click.echo(got.table.to_csv(index=False, lineterminator="\n"), nl=False)
        else:
            click.echo(f"Edit {got.path}, and use it as the source yahoo:@{got.path}")
        return
    sources = [one for one in tickers if one.lower().startswith(_FRENCH)]
    if symbols := [re.sub("(?i)^yahoo:", "", one) for one in tickers if one not in sources]:
        sources.append(",".join(symbols))
    if out is not None and len(sources) > 1:
        raise InputError("--out saves one source. Download each data set, and the tickers, alone.")
    for source in sources:
        got = mtportfolio.download(source, out, sectors=not no_sectors, **reading)
        say_notices(notices_in({"notices": got.notices}))
        (values, noun), dates, count = _NOUNS[got.kind], got.table.index, got.table.shape[1]
        click.echo(
            f"{values} of {count} {noun}{'s' if count > 1 else ''}, {dates[0]:%Y-%m-%d} to "
            f"{dates[-1]:%Y-%m-%d}, are in {got.path}"
        )
