"""`mtportfolio download`: fill the cache, save prices to a file, or copy a ready universe."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mtportfolio.errors import InputError, unknown
from mtportfolio.options import ReadingOptions

if TYPE_CHECKING:
    from mtportfolio.data_sources.panel import Panel


@click.command(short_help="Fill the cache from Yahoo or French's library, or save to a file.")
@click.argument("tickers", nargs=-1, metavar="TICKER...")
@click.option("--start", metavar="DATE", help="The first day to save, as YYYY-MM-DD.")
@click.option("--end", metavar="DATE", help="The last day to save, as YYYY-MM-DD.")
@click.option("-o", "--out", metavar="FILE", help="Save to this .csv, .xlsx or .parquet file.")
@click.option("--refresh", is_flag=True, help="Download again, even what is cached.")
@click.option("--offline", is_flag=True, help="Use the cache, however old, and download nothing.")
@click.option("--repair", is_flag=True, help="Let yfinance correct Yahoo's wrong prices.")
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
    repair: bool,
    no_sectors: bool,
    copy: str | None,
) -> None:
    """Fill the cache with Yahoo's adjusted closes, and with --out save them to a file.

    Give tickers, such as AAPL MSFT, or one universe: @us-sectors or @my-groups.csv. For returns
    from Kenneth French's library, give french:NAME or french:@industries.
    """
    from mtportfolio.data_sources.schemes import split_scheme
    from mtportfolio.data_sources.yahoo.export import check_target

    target = None if out is None else Path(out).expanduser()
    if target is not None:
        check_target(target)
    if bool(tickers) == (copy is not None):
        raise InputError("Give either tickers, such as AAPL MSFT, or --copy UNIVERSE.")
    if copy is not None:
        _copy(copy.removeprefix("@"), target)
        return
    reading = ReadingOptions(start=start, end=end, refresh=refresh, offline=offline, repair=repair)
    parts = [split_scheme(ticker) or ("yahoo", ticker) for ticker in tickers]
    data_sets = [text for scheme, text in parts if scheme == "french"]
    symbols = ",".join(text for scheme, text in parts if scheme == "yahoo")
    if target is not None and len(data_sets) + bool(symbols) > 1:
        raise InputError("--out saves one source. Download each data set, and the tickers, alone.")
    for name in data_sets:
        _french(name, reading, target)
    if len(data_sets) < len(parts):
        _yahoo(symbols, reading, not no_sectors, target)


def _yahoo(text: str, reading: ReadingOptions, sectors: bool, target: Path | None) -> None:
    from mtportfolio.data_sources import checks
    from mtportfolio.data_sources.yahoo import cache, export
    from mtportfolio.data_sources.yahoo.read import read_yahoo

    panel = _in_range(read_yahoo(text, reading, sectors), reading)
    _tell([*panel.notices, *checks.mismatches([panel])])
    if target is not None:
        export.check_replaceable(target, panel.values.columns)
        export.save_table(export.price_table(panel.values), target)
    _done("Adjusted closes", "ticker", panel, target or cache.folder())


def _french(text: str, reading: ReadingOptions, target: Path | None) -> None:
    from mtportfolio.data_sources.french import cache
    from mtportfolio.data_sources.french.read import read_french
    from mtportfolio.data_sources.yahoo import export

    panel = _in_range(read_french(text, reading), reading)
    _tell(panel.notices)
    if target is not None:
        export.check_replaceable(target, panel.values.columns)
        export.save_table(export.return_table(panel.values / 100), target)
    _done("Returns", "portfolio", panel, target or cache.folder())


def _in_range(whole: "Panel", reading: ReadingOptions) -> "Panel":
    from mtportfolio.data_sources.join import cut

    panel = cut(whole, reading)
    if panel.values.empty:
        raise InputError(f"{panel.place} has nothing on those dates. Widen --start and --end.")
    return panel


def _tell(notices: Iterable[str]) -> None:
    for notice in dict.fromkeys(notices):
        click.echo(f"Notice: {notice}", err=True)


def _done(values: str, noun: str, panel: "Panel", where: Path) -> None:
    dates, count = panel.values.index, panel.values.shape[1]
    click.echo(
        f"{values} of {count} {noun}{'s' if count > 1 else ''}, {dates[0]:%Y-%m-%d} to "
        f"{dates[-1]:%Y-%m-%d}, are in {where}"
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
