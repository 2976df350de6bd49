"""`mtportfolio experiment`: the paper's experiments, and the test of our calibration."""

from importlib import import_module
from pathlib import Path
from typing import Any

import click

from mtportfolio.cli._shared import json_option, open_option, open_page, say, working
from mtportfolio.errors import InputError, unknown
from mtportfolio.options import check_number

_NAMES = ("regret-vs-sigma", "regret-vs-tasks", "calibration", "nyse", "regression")


@click.command(short_help="Run one of the paper's experiments.")
@click.argument("name")
@click.argument("file", required=False)
@click.option(
    "--seed", default=0, show_default=True, metavar="SEED", help="Fixes every random draw."
)
@click.option(
    "--decimal", type=click.Choice([".", ","]), metavar=".|,", help="FILE's decimal mark."
)
@click.option("--out", metavar="DIR", help="The run folder. By default a new one under runs/.")
@json_option
@open_option
def experiment(name: str, file: str | None, seed: int, decimal: str | None, **options: Any) -> None:
    """Run an experiment, and say where it agrees with the paper's authors. NAME is one of:

    \b
    regret-vs-sigma  MT-OGD and its two ends as the tasks move apart, with both bounds
    regret-vs-tasks  The same as tasks are added
    calibration      Calibrated, mixed and best fixed sigma where the optimum is known
    nyse             MT-EG on NYSE(O), with each day dealt to a random task
    regression       MT-OGD on FILE, a table with the columns task, features and y
    """
    if name not in _NAMES:
        raise unknown("experiment", name, _NAMES)
    check_number("--seed", seed, 0, whole=True)
    if name == "regression" and file is None:
        raise InputError("regression needs a FILE, with columns such as task,x1,x2,y. Give one.")
    if name != "regression" and (file is not None or decimal):
        raise InputError(f"{name} takes no FILE and no --decimal. Leave them out.")
    from mtportfolio.reports.experiments import format_summary, render
    from mtportfolio.storage.folder import as_json, choose, write_json, writing

    choose(options["out"], "")
    source = () if file is None else (Path(file).expanduser(), decimal)
    with working():
        module = import_module(f"mtportfolio.experiments.{name.replace('-', '_')}")
        summary = module.run(seed, *source).to_dict()
    folder = choose(options["out"], name)
    with writing(folder) as draft:
        write_json(summary, draft / "summary.json")
        (draft / "report.html").write_text(render(summary), encoding="utf-8")
    for notice in summary["notices"]:
        say(f"Notice: {notice}")
    click.echo(as_json(summary) if options["json"] else format_summary(summary))
    say(f"Report: {folder / 'report.html'}")
    if options["open"]:
        open_page(folder / "report.html")
