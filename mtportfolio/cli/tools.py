"""`orders`, `check`, `report` and `list`: the commands that write no run folder."""

import os
from typing import Any

import click
from click.core import ParameterSource

import mtportfolio
from mtportfolio.cli import shared
from mtportfolio.notices import Notice, notice_keys, notices_in
from mtportfolio.options import DEFAULT_SOURCE, DEFAULT_STRATEGY, ReadingOptions, TradingOptions


@shared.market_command
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@shared.strategy_option("By default mt-eg.")
@click.option("--holdings", metavar="FILE", help="Your holdings: asset,shares and a row for cash.")
@click.option(
    "--date",
    metavar="DATE",
    help="The day on which the weights will be held. It matters for a weekly or monthly schedule "
    "and for tasks that take turns. By default the next trading day after the lag.",
)
@click.option("--fractional/--no-fractional", help="Trade parts of a share.")
@click.option("--force/--no-force", help="List trades even if no rebalance is due.")
@click.option("--out", metavar="FILE", help="A CSV file to write the trades to.")
@shared.market_options
@shared.json_option
@shared.config_option
def orders(sources: tuple[str, ...], **options: Any) -> None:
    """Print the weights to trade into next, and the trades."""
    strategy, *others = options["strategy"] or [DEFAULT_STRATEGY]
    out = _file_for_orders(options["out"], [*sources, strategy, *options.values()])
    with shared.working():
        found = mtportfolio.orders(
            sources,
            strategy,
            holdings=options["holdings"],
            date=options["date"],
            fractional=options["fractional"],
            force=options["force"],
            **shared.keywords(options),
        )
    summary, saved = found.summary, out and found.save(out)
    if others:
        text = f"These orders are for the first strategy alone, {strategy}."
        summary |= notice_keys([*notices_in(summary), Notice("first-strategy", "info", text)])
    shared.show(summary, options)
    if saved:
        shared.say(f"Saved in {saved}")


def _file_for_orders(out: str | None, given: list[Any]) -> str | None:
    """Where to write. In a config file that a backtest shares, `out` may be its run folder."""
    source = click.get_current_context().get_parameter_source("out")
    if out is None or (source is ParameterSource.DEFAULT_MAP and not out.lower().endswith(".csv")):
        return None
    paths = [os.path.realpath(os.path.expanduser(one)) for one in given if isinstance(one, str)]
    if paths.count(os.path.realpath(os.path.expanduser(out))) > 1:
        raise mtportfolio.InputError(f"--out {out} would replace an input. Choose another file.")
    return out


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
    """Rebuild the report from saved runs, overlaying several."""
    path = mtportfolio.report(*runs, out=options["out"])
    shared.say(f"Report: {path}")
    if options["open"]:
        shared.open_page(path)


@click.command("list")
@shared.json_option
def catalogue(**options: Any) -> None:
    """Show the data sets, universes and strategies."""
    shared.show(mtportfolio.catalogue(), options)
