"""What went in: the data, the terms of trading, the notices and the command."""

from mtportfolio.errors import listing
from mtportfolio.notices import SURVIVORSHIP, notices_in
from mtportfolio.reports.html.blocks import Block, Bullets, Facts, Text
from mtportfolio.reports.sections.cautions import bias_in
from mtportfolio.reports.text import phrases
from mtportfolio.reports.text.leverage import borrowing_terms
from mtportfolio.reports.text.numbers import counted, money, sum_of_money
from mtportfolio.reports.text.plans import plan_terms
from mtportfolio.reports.view import View, benchmark_of
from mtportfolio.storage.data import ComparisonData, Saved
from mtportfolio.storage.summaries import Header, MarketSummary, RunSummary, StoredOptions

_MAX_NAMES = 60  # Of one group's assets


def _interest(options: StoredOptions) -> str:
    if options["risk_free"]:
        return "the risk-free rate"
    return f"{options['cash_rate'] or 0:.2%} a year"


def trading_terms(summary: RunSummary) -> list[str]:
    """The conditions of a run that hold for all its markets."""
    options = summary["options"]
    found = [
        f"Fee {options['fee_bps']:g} bp a side",
        f"Lag {phrases.lag(options, summary['strategies'])}",
        f"Rebalanced {phrases.schedule(options)}",
        f"Benchmark {benchmark_of(summary)}",
        *map(phrases.capitalised, phrases.slots_in(summary)),
        *map(phrases.capitalised, phrases.overlays_in(options)),
        *map(phrases.capitalised, phrases.limits_in(options).values()),
    ]
    if options["initial"] is not None:
        found.append(f"Opening balance {sum_of_money(options['initial'])}")
    if options["flows"] is not None:
        found.append(f"Flows {phrases.written(options['flows'])}")
    found += map(phrases.capitalised, plan_terms(options))
    found += map(phrases.capitalised, borrowing_terms(options))
    if options["trade_from"]:
        found.append("Learning starts earlier")
    if options["asset_fees"]:
        found.append("Fees by asset")
    if options["aum"]:
        found.append(f"AUM {money(options['aum'])}")
    if options["cash_rate"] or options["risk_free"]:
        found.append(f"Cash earns {_interest(options)}")
    return found


def terms(summary: MarketSummary) -> list[str]:
    """The market and the conditions of a run, for the head of its page."""
    return [phrases.size(summary), phrases.span(summary), *trading_terms(summary)]


def _tasks(summary: MarketSummary) -> str:
    count = counted(len(summary["tasks"]), "task")
    if summary["turns"]:
        return f"{count} that take turns by {summary['turns']} on one account"
    if isinstance(summary["options"]["tasks"], str):
        return f"{count}, from {summary['options']['tasks']}"
    return f"{count}, as given"


def _learning(view: View) -> list[tuple[str, str]]:
    if not view.learners:
        return []
    options = view.summary["options"]
    facts = [("Slots", phrases.written([options["slots"], *options["add_slot"]]))]
    if len(view.summary["tasks"]) > 1:
        graph = "every task with every other" if options["graph"] is None else "along a given graph"
        facts.append(("Sharing", graph))
    return facts


def _facts(view: View) -> Facts:
    summary = view.summary
    options = summary["options"]
    lag = phrases.lag(options, summary["strategies"])
    wait = counted(options["delist_after"], "period")
    haircut = options["delist_haircut"]
    return Facts(
        [
            ("Market", f"{summary['market']}, {counted(len(summary['assets']), 'asset')}"),
            ("Span", f"{phrases.span(summary)}; {summary['periods_per_year']:.4g} periods a year"),
            *([("Tasks", _tasks(summary))] if phrases.has_tasks(summary) else []),
            *_learning(view),
            ("Fee", f"{options['fee_bps']:g} bp of each purchase and sale, the first included"),
            ("Lag", f"{lag}. It is the periods between the last price seen and the trade"),
            ("Rebalancing", phrases.schedule(options)),
            ("Cash", f"earns {_interest(options)}"),
            (
                "Delisting",
                f"after {wait} with no price, at a loss of {haircut:.0%}",
            ),
            *phrases.stated(options),
            ("Benchmark", view.name(view.benchmark)),
            ("Data fingerprint", summary["fingerprint"][:16]),
            ("Run with", f"mtportfolio {summary['version']}"),
        ]
    )


def _folded(view: View) -> list[Block]:
    summary = view.summary
    is_grouped = phrases.has_tasks(summary) and not summary["turns"]
    groups = summary["tasks"] if is_grouped else {"All": summary["assets"]}
    assets = [(name, listing(own, _MAX_NAMES)) for name, own in groups.items()]
    blocks: list[Block] = [Facts(assets, "The assets")]
    parameters = [
        (view.name(label), phrases.parameters(entry["parameters"]))
        for label, entry in view.entries.items()
        if entry["parameters"]
    ]
    if parameters:
        blocks.append(Facts(parameters, "The strategies' parameters"))
    return blocks


def _notices(summary: MarketSummary, run: Saved) -> Bullets:
    """The market's own notices, and those of the whole run that are about no one market."""
    local: tuple[str, ...] = ()
    if isinstance(run, ComparisonData):
        local = tuple(
            one for market in run.summary["markets"].values() for one in market["notices"]
        )
    general = [notice for notice in run.summary["notices"] if not notice.endswith(local)]
    notices = list(dict.fromkeys(summary["notices"] + general))
    if all(notice.code != SURVIVORSHIP for notice in notices_in(summary)):
        notices.append(
            "Survivorship cannot be checked from the data. If assets that failed are missing from "
            f"it, {bias_in([summary])}."
        )
    return Bullets(notices, "Notices")


def inputs(view: View, run: Saved) -> list[Block]:
    """The last section, for one market of a run."""
    return [_facts(view), *_folded(view), _notices(view.summary, run), *how_to_repeat(run.summary)]


def how_to_repeat(summary: Header) -> list[Block]:
    """The command that made a run."""
    command = summary.get("command")
    if command is None:
        return [Text("Some inputs came from Python, so no command repeats this run.")]
    return [
        Text("To repeat the run, in a folder with its files", "heading"),
        Text(command, "code"),
    ]
