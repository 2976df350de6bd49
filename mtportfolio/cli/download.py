"""`mtportfolio download`: fill the cache, save prices to a file, or copy a ready universe."""

from pathlib import Path

import click

from mtportfolio.errors import InputError, unknown
from mtportfolio.options import YAHOO, ReadingOptions


@click.command(short_help="Fill the cache with Yahoo's prices, or save them to a file.")
@click.argument("tickers", nargs=-1, metavar="TICKER...")
@click.option("--start", metavar="DATE", help="The first day to save, as YYYY-MM-DD.")
@click.option("--end", metavar="DATE", help="The last day to save, as YYYY-MM-DD.")
@click.option("-o", "--out", metavar="FILE", help="Save to this .csv, .xlsx or .parquet file.")
@click.option("--refresh", is_flag=True, help="Download again, even what is cached.")
@click.option("--offline", is_flag=True, help="Use the cache, however old, and download nothing.")
@click.option("--no-sectors", is_flag=True, help="Skip the look-up of sectors.")
@click.option(
    "--copy",
    metavar="UNIVERSE",
    help="Download nothing, but print a ready universe, or save it to --out, to be edited.",
)
def download(
    tickers: tuple[str, ...],
    start: str | None,
    end: str | None,
    out: str | None,
    refresh: bool,
    offline: bool,
    no_sectors: bool,
    copy: str | None,
) -> None:
    """Fill the cache with Yahoo's adjusted closes, and with --out save them to a file.

    Give tickers, such as AAPL MSFT, or one universe: @us-sectors or @my-groups.csv.
    """
    from mtportfolio.data_sources import checks
    from mtportfolio.data_sources.join import cut
    from mtportfolio.data_sources.yahoo import cache
    from mtportfolio.data_sources.yahoo import export as save
    from mtportfolio.data_sources.yahoo.read import read_yahoo

    target = None if out is None else Path(out).expanduser()
    if target is not None:
        save.check_target(target)
    if bool(tickers) == (copy is not None):
        raise InputError("Give either tickers, such as AAPL MSFT, or --copy UNIVERSE.")
    if copy is not None:
        _copy(copy.removeprefix("@"), target)
        return
    reading = ReadingOptions(start=start, end=end, refresh=refresh, offline=offline)
    text = ",".join(YAHOO.sub("", ticker) for ticker in tickers)
    panel = cut(read_yahoo(text, reading, sectors=not no_sectors), reading)
    prices = panel.values
    if prices.empty:
        raise InputError("Yahoo has no prices on those dates. Widen --start and --end.")
    doubts = checks.check_values(panel, stated=True)
    for notice in dict.fromkeys([*panel.notices, *doubts, *checks.mismatches([panel])]):
        click.echo(f"Notice: {notice}", err=True)
    if target is not None:
        save.check_replaceable(target, prices.columns)
        save.save_table(save.price_table(prices), target)
    count = len(prices.columns)
    click.echo(
        f"Adjusted closes of {count} ticker{'s' if count > 1 else ''}, "
        f"{prices.index[0]:%Y-%m-%d} to {prices.index[-1]:%Y-%m-%d}, are in "
        f"{target or cache.folder()}"
    )


def _copy(name: str, target: Path | None) -> None:
    import pandas as pd

    from mtportfolio.data_sources.yahoo.export import save_table
    from mtportfolio.data_sources.yahoo.universes import UNIVERSES, universe_file

    if name not in UNIVERSES:
        raise unknown("universe", name, UNIVERSES)
    if target is None:
        click.echo(universe_file(name).read_text(encoding="utf-8"), nl=False)
    elif target.exists():
        raise InputError(f"{target} exists and may hold your edits. Give another --out.")
    else:
        save_table(pd.read_csv(universe_file(name), dtype=str, keep_default_na=False), target)
        click.echo(f"Edit {target}, and use it as the source yahoo:@{target}")
