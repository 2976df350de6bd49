"""What went in: the data, the terms of trading, the notices and the command."""

from mtportfolio.notices import SURVIVORSHIP, notices_in
from mtportfolio.reports.html.blocks import Block, Bullets, Facts, Text
from mtportfolio.reports.text.numbers import counted, money
from mtportfolio.reports.text.phrases import lag, schedule, stated, written
from mtportfolio.reports.view import View, benchmark_of
from mtportfolio.storage.data import Summary

_MAX_NAMES = 60


def span(summary: Summary) -> str:
    """The dates of a market, if it has any, and its length."""
    periods = counted(summary["periods"], "period")
    if summary["start"]:
        return f"{summary['start']} to {summary['end']}, {periods}"
    return f"{periods}, undated"


def terms(summary: Summary) -> list[str]:
    """The conditions of a run, for the head of its page."""
    options, found = summary["options"], []
    if summary["market"] is not None:
        assets, tasks = len(summary["assets"]), len(summary["tasks"])
        found = [f"{counted(assets, 'asset')}, {counted(tasks, 'task')}", span(summary)]
    found += [f"Fee {options['fee_bps']:g} bp a side", f"Lag {lag(summary)}"]
    found += [f"Rebalanced {schedule(options)}", f"Benchmark {benchmark_of(summary)}"]
    extras = {
        "With limits": any(one.get("limits") for one in summary["strategies"].values()),
        "Learning starts earlier": options["trade_from"],
        "Fees by asset": options["asset_fees"],
        f"AUM {money(options['aum'])}": options["aum"],
        f"Cash earns {_interest(options)}": options["cash_rate"] or options["risk_free"],
    }
    return found + [text for text, applies in extras.items() if applies]


def _interest(options: Summary) -> str:
    return "the risk-free rate" if options["risk_free"] else f"{options['cash_rate']:.2%} a year"


def _names(names: list[str]) -> str:
    rest = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + (f" and {rest:,} more" if rest > 0 else "")


def _tasks(summary: Summary) -> str:
    how, count = summary["options"]["tasks"], counted(len(summary["tasks"]), "task")
    if summary["turns"]:
        return f"{count} that take turns by {summary['turns']} on one account"
    return f"{count}, from {how}" if isinstance(how, str) else f"{count}, as given"


def inputs(view: View, run: Summary) -> list[Block]:
    """The last section. `run` is the summary of the whole run, which may have other markets."""
    summary, options = view.summary, view.summary["options"]
    graph = "every task with every other" if options["graph"] is None else "along a given graph"
    facts = [
        ("Market", f"{summary['market']}, {counted(len(summary['assets']), 'asset')}"),
        ("Span", f"{span(summary)}; {summary['periods_per_year']:.4g} periods a year"),
        ("Tasks", _tasks(summary)),
        *([("Slots", written([options["slots"], *options["add_slot"]]))] if view.learners else []),
        *([("Sharing", graph)] if view.learners and len(summary["tasks"]) > 1 else []),
        ("Fee", f"{options['fee_bps']:g} bp of each purchase and sale, the first included"),
        ("Lag", f"{lag(summary)}. It is the periods between the last price seen and the trade"),
        ("Rebalancing", schedule(options)),
        ("Cash", f"earns {_interest(options)}"),
        (
            "Delisting",
            f"after {counted(options['delist_after'], 'period')} with no price, at a loss of "
            f"{options['delist_haircut']:.0%}",
        ),
        *stated(options),
        ("Benchmark", view.name(view.benchmark)),
        ("Data fingerprint", summary["fingerprint"][:16]),
        ("Run with", f"mtportfolio {summary['version']}"),
    ]
    groups = {"All": summary["assets"]} if summary["turns"] else summary["tasks"]
    parameters = [
        (view.name(label), ", ".join(f"{key}={value}" for key, value in one["parameters"].items()))
        for label, one in view.entries.items()
        if one["parameters"]
    ]
    local = tuple(one for market in run.get("markets", {}).values() for one in market["notices"])
    general = [one for one in run["notices"] if not one.endswith(local)]
    notices = list(dict.fromkeys(summary["notices"] + general))
    if all(notice.code != SURVIVORSHIP for notice in notices_in(summary)):
        notices.append(
            "Survivorship cannot be checked from the data. If assets that failed are missing from "
            "it, every result here is too high."
        )
    blocks: list[Block] = [
        Facts(facts),
        Facts([(name, _names(assets)) for name, assets in groups.items()], "The assets"),
        *([Facts(parameters, "The strategies' parameters")] if parameters else []),
        Bullets(notices, "Notices"),
    ]
    if (command := run.get("command")) is None:
        return [*blocks, Text("Some inputs came from Python, so no command repeats this run.")]
    return [*blocks, Text("To repeat the run", "heading"), Text(command, "code")]
