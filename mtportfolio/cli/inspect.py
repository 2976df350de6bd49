"""`inspect`: how sources are understood."""

from typing import Any

import click

import mtportfolio
from mtportfolio.cli import shared
from mtportfolio.options import ReadingOptions, declared


@shared.market_command
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@shared.options_of(ReadingOptions)
@shared.json_option
@shared.config_option
def inspect(sources: tuple[str, ...], **options: Any) -> None:
    """Show how sources are read, without running anything.

    It prints the layout, the column used, each asset's first and last dates, gaps and largest
    moves, and the notices.
    """
    reading = {name: options[name] for name in declared(ReadingOptions)}
    with shared.working():
        summary = mtportfolio.inspect(*sources, **reading).summary
    shared.show(summary, options)
