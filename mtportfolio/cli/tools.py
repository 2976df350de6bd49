"""The small commands: `check`, `report` and `list`."""

from typing import Any

import click

import mtportfolio
from mtportfolio.cli import shared
from mtportfolio.options import DEFAULT_SOURCE, ReadingOptions, TradingOptions


@shared.market_command
@click.argument("spec", metavar="STRATEGY")
@shared.sources_argument
@shared.options_of(TradingOptions, lag=0)
@shared.options_of(ReadingOptions)
@shared.json_option
@shared.config_option
def check(spec: str, sources: tuple[str, ...], **options: Any) -> None:
    """Test a strategy for look-ahead and broken rules.

    STRATEGY is NAME[:key=value,...], FILE.py:NAME or a file of weights. The exit status is 1 if a
    test fails. The default source is nyse-o, and the default lag here is 0.
    """
    with shared.working():
        table = mtportfolio.check(spec, sources or DEFAULT_SOURCE, **shared.keywords(options))
    passed = "failed" not in set(table["result"])
    summary = {"format": 1, "kind": "check", "strategy": spec, "passed": passed, "notices": []}
    shared.show(summary | {"tests": table.to_dict("index")}, options)
    raise SystemExit(0 if passed else 1)


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option(
    "--out",
    metavar="FILE",
    help="The page to write, or a folder for it. By default report.html in the run's folder, or "
    "for several runs a new file under runs/.",
)
@shared.open_option
def report(runs: tuple[str, ...], **options: Any) -> None:
    """Rebuild the report from saved runs, overlaying several.

    A RUN may also be a journal of orders, whose report shows the account beside its backtest.
    """
    path = mtportfolio.report(*runs, out=options["out"])
    shared.say(f"Report: {path}")
    if options["open"]:
        shared.open_page(path)


@click.command("list")
@shared.json_option
def catalogue(**options: Any) -> None:
    """Show the data sets, universes and strategies."""
    shared.show(mtportfolio.catalogue(), options)
