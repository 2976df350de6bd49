"""`orders`: the command that trades a real account, and is safe to run unattended."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from mtportfolio.cli import shared
from mtportfolio.cli.headings import HeadedCommand
from mtportfolio.errors import InputError, as_typed, quoted
from mtportfolio.notices import Notice
from mtportfolio.options import (
    OrderOptions,
    ReadingOptions,
    TradingOptions,
    declared,
)
from mtportfolio.options.ordering import ONLY_MEASURING
from mtportfolio.storage.config import read_toml

_IN_DOUBT = 3  # The exit status
# These change no trade. They are still taken, so that a backtest's options can be given unchanged.
_UNLISTED = (*ONLY_MEASURING, "index_yield")


@click.command(
    add_help_option=False,
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
)
@click.option("--out")
@click.option("--config")
def _files_only() -> None:
    """Finds these two options among arguments that may be wrong in any other way."""


def _out_among(arguments: list[str]) -> str | Path | None:
    """The file of orders that some arguments name, themselves or through a config file."""
    given = _files_only.make_context("orders", arguments, resilient_parsing=True).params
    if given["out"] is not None:
        return str(given["out"])
    if given["config"] is None:
        return None
    path = Path(given["config"]).expanduser()
    config = read_toml(path)
    if "out" not in config:
        return None
    return path.parent / str(config.get("base", "")) / os.path.expanduser(str(config["out"]))


class _OrdersCommand(HeadedCommand):
    """A command that leaves no old trades behind, even if its arguments cannot be read."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, list(args))
        except (click.UsageError, InputError):
            from mtportfolio.storage.orders import empty_orders_file

            with suppress(InputError):  # The first error is the one to show.
                out = _out_among(args)
                if out is not None:
                    empty_orders_file(out)
            raise


@click.command(cls=_OrdersCommand, epilog=shared.SOURCES)
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@shared.strategy_option("By default mt-eg.")
@shared.options_of(OrderOptions)
@click.option("--out", metavar="FILE", help="A CSV file to write the trades to.")
@shared.options_of(TradingOptions, hidden=_UNLISTED)
@shared.options_of(ReadingOptions)
@shared.json_option
@shared.config_option
def orders(sources: tuple[str, ...], **options: Any) -> None:
    """Print the weights to trade into next, and the trades.

    If the prices are stale or look wrong, or if the history, the holdings or the strategy do not
    follow from the config file or the journal, it lists no trades and the exit status is 3.
    """
    from mtportfolio.storage.orders import check_orders_file, empty_orders_file, write_orders_file

    strategies = [*options["strategy"], *shared.labelled_strategies().values()]
    out = _file_for_orders(options["out"], [*sources, *strategies, *options.values()])
    if out is not None:
        empty_orders_file(out)  # First of all, so that no failure or kill leaves old trades in it.

    from mtportfolio.api.live import draft_orders
    from mtportfolio.live.result import with_notices, withheld

    strategy, *others = shared.each_strategy(options)
    notices = _unpin_end(options)
    if others:
        text = f"These orders are for the first strategy alone, {strategy}."
        notices.append(Notice("first-strategy", "info", text))
    asked = OrderOptions(**{name: options[name] for name in declared(OrderOptions)})
    config = click.get_current_context().meta.get("config")
    with shared.working():
        draft = draft_orders(sources, strategy, asked, config, **shared.keywords(options))
    summary = with_notices(draft.orders.summary, notices)

    if summary["doubts"]:
        summary = withheld(summary)
        if out is not None:
            with suppress(InputError):  # It holds no trades of ours either way.
                write_orders_file(summary, out)
        shared.show(dict(summary), options)
        accept = " ".join(as_typed("--despite", code) for code in summary["doubts"])
        shared.say(f"Stopped, with no trades. Mend the input, or if it is right give {accept}.")
        raise SystemExit(_IN_DOUBT)

    if out is not None:
        check_orders_file(out)
    draft.record()  # Before the file, so that no order is sent that the journal lacks.
    if out is not None:
        write_orders_file(summary, out)
    shared.show(dict(summary), options)
    if out is not None:
        shared.say(f"Saved in {out}")
    if asked.journal is not None:
        command = f"mtportfolio report {quoted(str(asked.journal))} --open"
        shared.say(f"Recorded. To see the account beside its backtest: {command}")


def _is_from_config(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.DEFAULT_MAP


def _unpin_end(options: dict[str, Any]) -> list[Notice]:
    """Drop the `end` of a saved run's config, which would give the same old orders for ever."""
    if shared.expected_fingerprint() is None or not _is_from_config("end"):
        return []
    end = options["end"]
    options["end"] = None
    text = (
        f"The saved run ended on {end}, and these orders use later prices too. For the orders of "
        f"that day, give {as_typed('--end', end)}."
    )
    return [Notice("end-ignored", "info", text)]


def _file_for_orders(out: str | None, given: list[Any]) -> str | None:
    """Where to write. In a config file that a backtest shares, `out` may be its run folder."""
    if out is None:
        return None
    if _is_from_config("out") and not out.lower().endswith(".csv"):
        return None
    paths = [os.path.realpath(os.path.expanduser(one)) for one in given if isinstance(one, str)]
    if paths.count(os.path.realpath(os.path.expanduser(out))) > 1:
        raise InputError(f"{as_typed('--out', out)} would replace an input. Choose another file.")
    return out
