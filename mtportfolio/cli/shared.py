"""Options and steps that several commands share."""

import os
import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mtportfolio.cli.headings import HeadedCommand, HeadedOption
from mtportfolio.errors import InputError, as_typed
from mtportfolio.notices import (
    ARBITRARY_GROUPS,
    DataWarning,
    Notice,
    headed,
    notices_in,
    one_of_each_kind,
)
from mtportfolio.options import (
    DEFAULT_BENCHMARK,
    DEFAULT_STRATEGY,
    Heading,
    ReadingOptions,
    TradingOptions,
    declared,
    flag,
    is_mix,
)
from mtportfolio.storage.config import read
from mtportfolio.util.progress import progress
from mtportfolio.util.text import for_terminal

if TYPE_CHECKING:
    from mtportfolio.results import Comparison, Result, Simulation, Sweep

Options = dict[str, Any]
Decorator = Callable[[Any], Any]
SOURCES = (
    "A SOURCE is a bundled data set (see `mtportfolio list`), a file, a folder of files, "
    "yahoo:AAPL,MSFT,XOM or french:@industries."
)


def _stacked(*decorators: Decorator) -> Decorator:
    """One decorator that adds these parameters in this order."""

    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def market_command(function: Callable[..., None]) -> click.Command:
    """Make a command that reads sources."""
    return click.command(cls=HeadedCommand, epilog=SOURCES)(function)


def _switch(name: str) -> str:
    """A flag with its opposite, which can undo what a config file has turned on."""
    return f"{flag(name)}/{flag(f'no_{name}')}"


def options_of(
    kind: Any, only: Collection[str] = (), hidden: Collection[str] = (), **defaults: Any
) -> Decorator:
    """A flag for each option of a dataclass in `mtportfolio.options`, or for `only` some.

    The `hidden` ones are taken, but left out of the help.
    """
    types = {int: int, float: float, tuple: click.UNPROCESSED, object: click.UNPROCESSED}
    made = []
    for name, about in declared(kind).items():
        if only and name not in only:
            continue
        default = defaults.get(name, about.default)
        made.append(
            click.option(
                _switch(name) if about.kind is bool else about.flag,
                name,
                cls=HeadedOption,
                heading=about.heading,
                default=default,
                is_flag=about.kind is bool,
                multiple=about.kind is tuple or about.repeatable,
                type=types.get(about.kind),
                metavar="|".join(about.choices) or about.metavar or None,
                help=about.help,
                hidden=name in hidden,
                show_default=bool(default),
            )
        )
    return _stacked(*made)


def keywords(options: Options, *more: Any) -> Options:
    """The options of reading, trading and these other kinds, as the Python API takes them."""
    kinds = (ReadingOptions, TradingOptions, *more)
    return {name: options[name] for kind in kinds for name in declared(kind)}


def expected_fingerprint() -> Any:
    """The fingerprint in the config file, if there is one."""
    return click.get_current_context().meta.get("fingerprint")


def _use_config(context: click.Context, _: click.Parameter, path: str | None) -> None:
    """Make a config file's values the defaults, so that typed options win."""
    if path is None:
        return
    config = read(Path(path).expanduser(), _config_keys(context))
    if isinstance(config.get("grid"), dict):
        config["grid"] = [_grid_axis(key, axis) for key, axis in config["grid"].items()]
    context.meta["config"] = path
    context.meta["fingerprint"] = config.get("fingerprint")
    context.meta["labelled"] = _labelled(config.get("strategy"))
    context.default_map = {
        str(parameter.name): _as_default(parameter, config[str(parameter.name)], path)
        for parameter in context.command.params
        if parameter.name in config
    }


def _labelled(given: object) -> dict[str, Any]:
    """A config file's table from labels to strategies, if it has one. A mix is no such table."""
    return given if isinstance(given, dict) and not is_mix(given) else {}


def _config_keys(context: click.Context) -> set[str]:
    """The options of every command that takes a config file, since commands can share one."""
    group: Any = context.find_root().command
    keys: set[str] = set()
    for command in group.commands.values():
        names = {parameter.name for parameter in command.params}
        if "config" in names:
            keys |= names
    return keys - {"config"}


def _grid_axis(key: str, axis: object) -> str:
    """An entry of a config file's table `grid`, as it would be typed."""
    if isinstance(axis, list):
        axis = ",".join(map(str, axis))
    return f"{key}={axis}"


def _as_default(parameter: click.Parameter, value: Any, path: str) -> Any:
    """A config file's value as if it had been typed. An option that takes a table keeps it."""
    takes_tables = parameter.type is click.UNPROCESSED
    if parameter.multiple or parameter.nargs == -1:
        items = value if isinstance(value, list) else [value]
        tables = (dict, list) if takes_tables else ()
        return [item if isinstance(item, tables) else str(item) for item in items]
    if not isinstance(value, list | dict):
        return str(value)
    if not takes_tables:
        raise InputError(f"{parameter.name} in {path} takes one value, not {value!r}.")
    return value


sources_argument = click.argument("sources", nargs=-1, metavar="[SOURCE]...")
config_option = click.option(
    "--config",
    metavar="FILE",
    is_eager=True,
    expose_value=False,
    callback=_use_config,
    help="A TOML file with any of these options. Typed options win.",
)
json_option = click.option("--json", is_flag=True, help="Print the summary as JSON, and no table.")
open_option = click.option("--open", is_flag=True, help="Show the report in a browser.")
market_options = _stacked(options_of(TradingOptions), options_of(ReadingOptions))
run_options = _stacked(
    click.option(
        "--benchmark",
        cls=HeadedOption,
        heading=Heading.YARDSTICKS,
        type=click.UNPROCESSED,
        default=DEFAULT_BENCHMARK,
        show_default=True,
        metavar="STRATEGY",
        help="What edges are measured against: a strategy, the label of one, or an asset.",
    ),
    click.option("--out", metavar="DIR", help="The run folder. By default a new one under runs/."),
    json_option,
    click.option("--no-report", is_flag=True, help="Skip the report and the runs only it needs."),
    open_option,
    config_option,
)


def strategy_option(text: str) -> Decorator:
    """`-s`, with what this command does with it."""
    forms = "NAME[:key=value,...], FILE.py:NAME or a file of weights."
    return click.option(
        "-s",
        "--strategy",
        type=click.UNPROCESSED,
        multiple=True,
        metavar="STRATEGY",
        help=f"{forms} {text}",
    )


def labelled_strategies() -> dict[str, Any]:
    """The config file's strategies by their labels, if it gives them any."""
    return dict(click.get_current_context().meta.get("labelled", {}))


def strategies(options: Options) -> Any:
    """The strategies that were given, as Python takes them.

    A config file may hold one table of them, and `-s` may then pick some by their labels.
    """
    given = options["strategy"]
    if len(given) == 1 and isinstance(given[0], dict):
        return given[0]
    labelled = labelled_strategies()
    if not labelled or not all(isinstance(one, str) for one in given):
        return given

    from mtportfolio.strategies.registry import is_strategy_name

    return {one: one if is_strategy_name(one) else labelled.get(one, one) for one in given}


def each_strategy(options: Options) -> list[Any]:
    """The same without labels, for a command that takes one strategy. There is at least one."""
    given = strategies(options)
    if isinstance(given, dict):
        return list(_labelled(given).values()) or [given]
    return list(given) or [DEFAULT_STRATEGY]


def say(text: str) -> None:
    """Write a line on standard error."""
    # A progress bar makes room for what is printed there, and not for what click echoes.
    print(for_terminal(text), file=sys.stderr, flush=True)


def say_notices(notices: Iterable[Notice]) -> None:
    """Write notices on standard error. Serious ones come last, and in red on a terminal."""
    for notice in sorted(notices, key=lambda notice: notice.severity == "serious"):
        line = for_terminal(headed(notice))
        if notice.severity == "serious" and not os.environ.get("NO_COLOR"):
            line = click.style(line, fg="red", bold=True)
        click.echo(line, err=True)


@contextmanager
def working() -> Iterator[None]:
    """Keep users' prints off standard output, say so when compiling starts, and show a bar."""
    from numba.core import event

    meta = click.get_current_context().meta

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            if not meta.get("compiling"):
                meta["compiling"] = True
                say("Compiling. It takes up to a minute, and is kept for later runs.")

        def on_end(self, _: event.Event) -> None:
            pass

    with (
        event.install_listener("numba:compile", Listener()),
        redirect_stdout(sys.stderr),
        progress("Working"),
        warnings.catch_warnings(action="ignore", category=DataWarning),  # Notices say the same.
    ):
        yield


def show(summary: dict[str, Any], options: Options, kept_in: str = "") -> None:
    """Print the notices, and the summary as a table or as JSON.

    If the file `kept_in` has all the notices, only one of each kind is printed.
    """
    from mtportfolio.reports.terminal import format_summary
    from mtportfolio.storage.folder import as_json

    notices = notices_in(summary)
    if not options["json"]:  # The one about arbitrary groups is printed below the table.
        notices = [notice for notice in notices if notice.code != ARBITRARY_GROUPS]
    say_notices(one_of_each_kind(notices, f"in {kept_in}") if kept_in else notices)
    click.echo(as_json(summary) if options["json"] else format_summary(summary))


def open_page(path: Path) -> None:
    """Show a page in the user's browser."""
    import webbrowser

    if not webbrowser.open(path.resolve().as_uri()):
        say(f"No browser could be started. Open {path} yourself.")


def run_and_save(
    run: Callable[[], "Result | Comparison | Sweep | Simulation"], options: Options
) -> None:
    """Check the run folder, make the run, save it and show it."""
    from mtportfolio.storage.folder import choose

    if options["open"] and options["no_report"]:
        raise InputError(
            f"{as_typed('--open')} shows the report, which {as_typed('--no-report')} skips. Give "
            "one of them."
        )
    choose(options["out"], "")
    with working():
        result = run()
    try:
        with working():
            folder = result.save(options["out"], report=not options["no_report"])
    except InputError:
        show(result.summary, options)  # The figures are not lost with the folder.
        raise
    show(result.summary, options, "summary.json" if options["no_report"] else "the report")
    if options["no_report"]:
        say(f"Saved in {folder}")
    else:
        say(f"Tables: {folder / 'tables.xlsx'}")
        say(f"Report: {folder / 'report.html'}")
    if options["open"]:
        open_page(folder / "report.html")
