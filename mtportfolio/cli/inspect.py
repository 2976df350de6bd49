"""`inspect`: how sources are understood."""

from typing import Any

import click

import mtportfolio
from mtportfolio.cli import shared
from mtportfolio.options import ReadingOptions, TradingOptions, declared

# The options of a run that can name a table
_TABLES = [
    name for name, about in declared(TradingOptions).items() if about.path not in (None, "strategy")
]


@shared.market_command
@shared.sources_argument
@shared.options_of(ReadingOptions)
@shared.options_of(TradingOptions, only=_TABLES)
@click.option("--holdings", metavar="FILE", help="An account's holdings, as orders takes them.")
@shared.json_option
@shared.config_option
def inspect(sources: tuple[str, ...], **options: Any) -> None:
    """Show how sources and side tables are read, without running anything.

    It prints each one's layout and the columns used, each asset's first and last dates, gaps and
    largest moves, and the notices.
    """
    keywords = {name: options[name] for name in (*declared(ReadingOptions), *_TABLES, "holdings")}
    with shared.working():
        summary = mtportfolio.inspect(*sources, **keywords).summary
    shared.show(summary, options)
