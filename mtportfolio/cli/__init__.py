"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import atexit
import codecs
import gc
import io
import sys
from typing import Any

import click

from mtportfolio.cli.download import download
from mtportfolio.cli.experiment import experiment
from mtportfolio.cli.inspect import inspect
from mtportfolio.cli.runs import backtest, compare, sweep
from mtportfolio.cli.shared import say
from mtportfolio.cli.tools import catalogue, check, orders, report
from mtportfolio.errors import InputError, naming_flags
from mtportfolio.util.text import spelled_out
from mtportfolio.version import VERSION


class _Commands(click.Group):
    def main(self, *args: Any, **keywords: Any) -> Any:
        # Imports and compiling make many objects and little garbage, and the exit needs no tidying.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        # Redirected output on Windows has an encoding without Greek letters, or many users' names.
        codecs.register_error("mtportfolio.spelled_out", spelled_out)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="mtportfolio.spelled_out")
        return super().main(*args, **keywords)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    @naming_flags()  # Errors name flags only while it lasts, so it covers their printing too.
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            say(f"Error: {error}")
            sys.exit(2)
        except MemoryError:
            say("Error: Out of memory. Use less data, a smaller --grid or fewer --threads.")
            sys.exit(2)
        except KeyboardInterrupt:
            say("Interrupted.")
            sys.exit(130)


@click.group(
    cls=_Commands,
    commands=[
        backtest,
        compare,
        sweep,
        report,
        orders,
        check,
        inspect,
        download,
        experiment,
        catalogue,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, prog_name="mtportfolio")
def main() -> None:
    """Backtest portfolios with multitask exponentiated gradient and the classic strategies."""
