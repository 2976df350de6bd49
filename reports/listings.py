"""What `check` and `list` print."""

from typing import TypedDict

from mtportfolio.reports.text.console import note, table
from mtportfolio.reports.text.numbers import marked
from mtportfolio.reports.text.phrases import parameters

_INDENT = 28  # Of what is said below a strategy's name


class _Test(TypedDict):
    result: str
    detail: str


class CheckSummary(TypedDict):
    """What `check` found."""

    strategy: str
    passed: bool
    tests: dict[str, _Test]


class _Parameter(TypedDict):
    default: object
    about: str
    words: list[str]
    takes_number: bool


class _Strategy(TypedDict):
    about: str
    paper: str
    hindsight: bool
    parameters: dict[str, _Parameter]


class Catalogue(TypedDict):
    """What ships."""

    data_sets: dict[str, str]
    ready_sources: dict[str, str]
    strategies: dict[str, _Strategy]


def format_check(summary: CheckSummary) -> list[str]:
    """The paragraphs that `check` prints."""
    rows = [[name, test["result"], test["detail"]] for name, test in summary["tests"].items()]
    verdict = "No fault was found in" if summary["passed"] else "There is a fault in"
    return [
        table(["Test", "Result", "Detail"], rows, left=3),
        note(f"{verdict} {summary['strategy']}."),
    ]


def _parameter(name: str, parameter: _Parameter) -> str:
    default = parameter["default"]
    others = [word for word in parameter["words"] if word != default]
    if parameter["takes_number"] and parameter["words"]:
        others.insert(0, "a number" if isinstance(default, str) else "another number")
    said = parameters({name: default})
    if others:
        said += f" (or {', '.join(others)})"
    return f"{said}: {parameter['about']}"


def format_catalogue(summary: Catalogue) -> list[str]:
    """The paragraphs that `list` prints."""
    lines = ["Strategies, with each parameter's default and what else it can be"]
    for name, strategy in summary["strategies"].items():
        lines.append(f"  {marked(name, strategy['hindsight']):<24}{strategy['about']}")
        details = [_parameter(key, one) for key, one in strategy["parameters"].items()]
        lines += [" " * _INDENT + detail for detail in [strategy["paper"], *details] if detail]
    return [
        table(["Data set", "Contents"], summary["data_sets"].items(), left=2),
        table(["Universe", "Contents"], summary["ready_sources"].items(), left=2),
        "\n".join(lines),
    ]
