"""`orders`, `check`, `report` and `list`: the commands that write no run folder."""

from pathlib import Path
from typing import Any

import click

import mtportfolio
from mtportfolio.cli import _shared as shared
from mtportfolio.errors import InputError
from mtportfolio.options import ReadingOptions, TradingOptions


@click.command(epilog=shared.SOURCES)
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@shared.strategy_option("By default mt-eg.")
@click.option("--holdings", metavar="FILE", help="Your holdings: asset,shares and a row for cash.")
@click.option(
    "--date",
    metavar="DATE",
    help="The day on which the weights will be held. It matters for a weekly or monthly schedule "
    "and for tasks that take turns. By default the next trading day after the lag.",
)
@shared.market_options
@shared.json_option
@shared.config_option
def orders(sources: tuple[str, ...], **options: Any) -> None:
    """Print the weights to trade into next, and the trades."""
    strategy, *others = options["strategy"] or ["mt-eg"]
    with shared.working():
        summary = mtportfolio.orders(
            shared.read_market(sources, options),
            strategy,
            holdings=options["holdings"],
            date=options["date"],
            **shared.trading(options),
        ).summary
    if others:
        summary["notices"].append(f"These orders are for the first strategy alone, {strategy}.")
    shared.show(summary, options)


@click.command(epilog=shared.SOURCES)
@click.argument("spec", metavar="STRATEGY")
@shared.sources_argument
@shared.options_of(TradingOptions, lag=0)
@shared.options_of(ReadingOptions)
@shared.json_option
def check(spec: str, sources: tuple[str, ...], **options: Any) -> None:
    """Test a strategy for look-ahead and broken rules.

    STRATEGY is NAME[:key=value,...], FILE.py:NAME or a file of weights. The exit status is 1 if a
    test fails. The default source is nyse-o, and the default lag here is 0.
    """
    with shared.working():
        market = shared.read_market(sources, options)
        table = mtportfolio.check(spec, market, **shared.trading(options))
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
    from datetime import datetime

    from mtportfolio.reports import experiments
    from mtportfolio.reports.report import render
    from mtportfolio.storage.store import load, load_summary
    from mtportfolio.util.disk import replacing

    folders = [Path(run).expanduser() for run in runs]
    if len(folders) == 1 and (summary := load_summary(folders[0])).get("kind") == "experiment":
        page = experiments.render(summary)
    else:
        page = render(list(map(load, folders)), [folder.resolve().name for folder in folders])
    path = folders[0] if len(runs) == 1 else Path("runs", f"{datetime.now():%Y%m%d-%H%M%S}.html")
    path = Path(options["out"]).expanduser() if options["out"] else path
    if path.is_dir() or not path.suffix:
        path /= "report.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {path} must be a folder, or a file that ends in .html.")
    try:
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}. Give another --out."
        ) from None
    shared.say(f"Report: {path}")
    if options["open"]:
        shared.open_page(path)


@click.command("list")
@shared.json_option
def catalogue(**options: Any) -> None:
    """Show the data sets, universes and strategies."""
    from mtportfolio.data_sources.bundled import SETS
    from mtportfolio.data_sources.yahoo.universes import UNIVERSES
    from mtportfolio.engine.strategy import Hindsight
    from mtportfolio.strategies._registry import shipped

    strategies = {
        name: {
            "about": strategy.about,
            "paper": strategy.paper or None,
            "hindsight": isinstance(strategy, Hindsight),
            "parameters": {
                key: {"default": one.default, "about": one.about, "words": list(one.words)}
                for key, one in strategy.parameters.items()
            },
        }
        for name, strategy in shipped().items()
    }
    summary = {"format": 1, "kind": "list", "notices": [], "data_sets": SETS}
    shared.show(summary | {"universes": UNIVERSES, "strategies": strategies}, options)
