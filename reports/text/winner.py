"""The verdict in words, for the terminal and for pages."""

from mtportfolio.notices import has_look_ahead
from mtportfolio.reports.text.answers import Answer, edge_of, part_of, record
from mtportfolio.reports.text.leverage import is_about_cash, ruin_in
from mtportfolio.reports.text.money import fate, knows_unpaid
from mtportfolio.reports.text.numbers import (
    counted,
    from_log,
    marked,
    percent,
    points,
    rate_of_success,
    sum_of_money,
)
from mtportfolio.reports.text.phrases import joined, sentences
from mtportfolio.storage.simulation import SimulationSummary, simulated_rows
from mtportfolio.storage.summaries import ComparisonSummary, Entry, Header, MarketSummary
from mtportfolio.storage.verdict import (
    Basis,
    Verdict,
    basis_of,
    is_in_real_money,
    judge,
    rows_of,
    verdict_over_paths,
)

WHO = "Who won?"
_NO_MONEY = "This run was saved without the benchmark's money, so run it again."
_UNLIKE = "That says little of a book with so little net exposure."
_MAX_NAMED = 3  # Strategies that tied
_MAX_OVER_PATHS = 4  # Strategies whose means are given
_SIDES = {1: "ahead of", 0: "level with", -1: "behind"}
_RANK_RULES: dict[Basis, str] = {
    "growth": "Ranks follow the edge as it is printed, and equal edges share a rank.",
    "money": "Ranks follow the withdrawals left unpaid, and then the final balance.",
    "money-weighted return": "Ranks follow the money-weighted return.",
}


def rank_rule(summary: Header) -> str:
    """How a run's rows are ranked."""
    return _RANK_RULES[basis_of(summary["options"])]


def ended(entry: Entry) -> str:
    """A row's final wealth, as it is written."""
    if entry.get("ruined") is not None:
        return "0"
    return from_log(entry["log_wealth"], entry.get("final_wealth"))


def result_of(entry: Entry, basis: Basis) -> str:
    """What a row did, by the figures that decide, such as "turned 1 into 63.22"."""
    if basis == "growth":
        return f"turned 1 into {ended(entry)}"
    if basis == "money":
        return fate(entry)
    return (
        f"earned {percent(entry['money_weighted_return'])} a year on the money, and {fate(entry)}"
    )


def _benchmark(summary: Header) -> str:
    return marked(summary["benchmark"], summary["benchmark_hindsight"])


def _short(summary: Header, verdict: Verdict[str], rivals: list[str], where: str = "") -> str:
    """The winner's name. `where` says over what, if that is not one market."""
    best = rivals[0]
    benchmark = summary["benchmark"]
    if benchmark not in verdict.scores:
        return "Not known."
    lead = verdict.lead(best, benchmark)
    tied = [label for label in rivals if verdict.lead(label, best) == 0]
    if lead < 0 and verdict.basis != "growth" and benchmark in verdict.contenders:
        return f"The benchmark, {benchmark}{where}."
    if lead < 0:
        return f"No strategy beat the benchmark{where}."
    if lead == 0:
        said = f"{best} tied with the benchmark"
    elif len(tied) > _MAX_NAMED:
        said = f"{counted(len(tied), 'strategy', 'strategies')} tied"
    elif len(tied) > 1:
        said = f"{joined(tied)} tied"
    else:
        said = best
    if has_look_ahead(summary):
        return f"{said}{where}, but the run probably has look-ahead."
    return f"{said}{where}."


def _wins_outright(summary: Header, verdict: Verdict[str], label: str) -> bool:
    """Whether the short answer names this row alone."""
    benchmark = summary["benchmark"]
    if verdict.winners != [label] or benchmark not in verdict.scores:
        return False
    return label == benchmark or verdict.lead(label, benchmark) > 0


def _by_growth(summary: MarketSummary, verdict: Verdict[str], rivals: list[str]) -> str:
    rows = rows_of(summary)
    best = rivals[0]
    benchmark = summary["benchmark"]
    subject = best
    if _wins_outright(summary, verdict, best):
        subject = "It"
    elif verdict.lead(best, benchmark) < 0 and len(rivals) > 1:
        subject = f"The closest, {best},"
    return (
        f"{subject} turned 1 into {ended(rows[best])} after costs, against "
        f"{ended(rows[benchmark])} for the benchmark, {_benchmark(summary)}."
    )


def _by_money(summary: MarketSummary, verdict: Verdict[str]) -> str:
    """The winner's money, the next row's and the benchmark's."""
    rows = rows_of(summary)
    benchmark = summary["benchmark"]
    said = []
    for label in dict.fromkeys([*verdict.contenders[:2], benchmark]):
        name = f"The benchmark, {_benchmark(summary)}," if label == benchmark else label
        if _wins_outright(summary, verdict, label):
            name = "It"
        if label in rows:
            said.append(f"{name} {result_of(rows[label], verdict.basis)}.")
    if benchmark not in rows:
        return sentences(_NO_MONEY, *said)
    on_paper = judge("growth", verdict.scores, verdict.contenders)
    if not set(on_paper.winners) & set(verdict.winners):
        leader = on_paper.winners[0]
        said.append(
            f"With no payments {leader} would have won, so the order of the returns decided."
        )
    return sentences(*said)


def _place_of_mt_eg(summary: MarketSummary, verdict: Verdict[str], rivals: list[str]) -> str:
    """Where MT-EG came, unless it has been named as the leader."""
    rows = rows_of(summary)
    own = [label for label in rivals if rows[label]["strategy"] == "mt-eg"]
    if not own or own[0] == rivals[0] or summary["benchmark"] not in rows:
        return ""
    label = own[0]
    side = _SIDES[verdict.lead(label, summary["benchmark"])]
    place = f"in place {verdict.ranks()[label]} of {len(verdict.contenders)}"
    if verdict.basis == "growth":
        return f"{label} ended at {ended(rows[label])}, {place} and {side} the benchmark."
    return f"{label} was {place}, and {side} the benchmark."


def _index(summary: MarketSummary, verdict: Verdict[str], best: str) -> str:
    for label, entry in summary["strategies"].items():
        if not entry.get("is_index") or label == summary["benchmark"]:
            continue
        if verdict.basis != "growth":
            return f"The index, which pays no costs, {result_of(entry, verdict.basis)}."
        if verdict.lead(label, best) > 0:
            return f"The index ended higher, at {ended(entry)}."
        return f"The index ended at {ended(entry)}."
    return ""


def winner(summary: MarketSummary, verdict: Verdict[str]) -> Answer:
    """Who won in one market."""
    rivals = verdict.rivals(summary["benchmark"])
    listed = [label for label in verdict.contenders if label in summary["strategies"]]
    if not listed:
        return Answer("Nobody.", "Nobody could have held any of these, so none won.")
    if not rivals:
        alone = result_of(summary["strategies"][listed[0]], verdict.basis)
        return Answer("There was no contest.", f"After costs, {listed[0]} {alone}.")
    if verdict.basis == "growth":
        result = _by_growth(summary, verdict, rivals)
    else:
        result = _by_money(summary, verdict)
    others = _place_of_mt_eg(summary, verdict, rivals), _index(summary, verdict, rivals[0])
    short = _short(summary, verdict, rivals)
    if all(rows_of(summary)[label].get("unpaid") for label in verdict.contenders):
        short = f"{short.removesuffix('.')}, but every account ran out."
    unlike = _UNLIKE if is_about_cash(summary, verdict) else ""
    return Answer(short, sentences(result, *others, ruin_in(summary), unlike))


def first_mt_eg(summary: ComparisonSummary, verdict: Verdict[str]) -> list[str]:
    """The best of a comparison's MT-EGs, if it has any."""
    standings = summary["strategies"]
    rivals = verdict.rivals(summary["benchmark"])
    return [label for label in rivals if standings[label]["strategy"] == "mt-eg"][:1]


def _growth_across(summary: ComparisonSummary, verdict: Verdict[str], best: str) -> str:
    said = []
    for label in dict.fromkeys([best, *first_mt_eg(summary, verdict)]):
        if summary["strategies"][label]["mean_edge"] is None:
            said.append(f"{label} has no mean edge, as it or the benchmark was ruined.")
            continue
        edge = f"{points(summary['strategies'][label]['mean_edge'])} points a year"
        if label == best:
            edge += f" over {_benchmark(summary)}"
        gaps = [edge_of(market["strategies"][label]) for market in summary["markets"].values()]
        said.append(f"{label} had a mean edge of {edge}. It {record(gaps, part_of(summary))}.")
    return sentences(*said)


def _money_across(summary: ComparisonSummary, verdict: Verdict[str]) -> str:
    markets = [rows_of(market) for market in summary["markets"].values()]
    parts = counted(len(markets), part_of(summary))
    said = []
    for label in dict.fromkeys([*verdict.contenders[:2], summary["benchmark"]]):
        if label not in verdict.scores:
            said.append(_NO_MONEY)
            continue
        score = verdict.scores[label]
        result = f"ended at {sum_of_money(score.final_balance)} on average"
        if verdict.basis != "money":
            result = (
                f"earned {percent(score.money_weighted_return)} a year on the money, and {result}"
            )
        if score.unpaid and verdict.basis == "money" and knows_unpaid(summary):
            result = f"on average left {sum_of_money(score.unpaid)} unpaid and ended at "
            result += sum_of_money(score.final_balance)
        failures = sum(rows[label]["depleted"] is not None for rows in markets)
        if failures:
            result = f"ran out in {failures} of {parts}, and {result}"
        elif any(rows[label]["paid_out"] for rows in markets):
            result = f"lasted in {len(markets)} of {parts}, and {result}"
        said.append(f"{label} {result}.")
    if is_in_real_money(summary["markets"].values()):
        said.append(f"These sums are in the money of each {part_of(summary)}'s opening.")
    return sentences(*said)


def winner_across(summary: ComparisonSummary, verdict: Verdict[str]) -> Answer:
    """Who won over several markets or spans."""
    rivals = verdict.rivals(summary["benchmark"])
    if not rivals:
        return Answer("Nobody.", "Only the benchmark could have been held, so none won.")
    short = _short(summary, verdict, rivals, where=", on average")
    if verdict.basis == "growth":
        return Answer(short, _growth_across(summary, verdict, rivals[0]))
    return Answer(short, _money_across(summary, verdict))


def _mean_result(verdict: Verdict[str], label: str, benchmark: str) -> str:
    """What a row did on average over many paths, by the figures that decide."""
    score = verdict.scores[label]
    if verdict.basis == "growth" and score.ruined:
        return f"was ruined on {percent(score.ruined)} of them"
    if verdict.basis == "growth" and (label == benchmark or verdict.scores[benchmark].ruined):
        return "was never ruined"
    if verdict.basis == "growth":
        return f"had an edge of {points(score.growth)} points a year"
    if verdict.basis != "money":
        return f"earned {percent(score.money_weighted_return)} a year on the money"
    if verdict.decided_by == "unpaid":
        return f"left {sum_of_money(score.unpaid)} unpaid"
    return f"ended at {sum_of_money(score.final_balance)}"


def _unpaid_in_failures(summary: SimulationSummary, verdict: Verdict[str], label: str) -> str:
    """What a row left unpaid on the paths on which it ran out, which is far above its mean."""
    row = simulated_rows(summary)[label]
    lasted = row["success_rate" if summary["paths"]["historical"] else "resampled_success_rate"]
    unpaid = verdict.scores[label].unpaid
    if not (lasted and unpaid) or lasted == 1:
        return ""
    return f"Where it ran out, {label} left {sum_of_money(unpaid / (1 - lasted))} on average."


def winner_over_paths(summary: SimulationSummary) -> Answer | None:
    """Who won over a simulation's paths, if there was a contest."""
    verdict = verdict_over_paths(summary)
    benchmark = summary["benchmark"]
    rivals = verdict.rivals(benchmark)
    if not rivals or benchmark not in verdict.scores:
        return None
    named = rivals[:_MAX_OVER_PATHS]
    said = [f"{label} {_mean_result(verdict, label, benchmark)}" for label in named]
    has_ruin = verdict.scores[rivals[0]].ruined or verdict.scores[benchmark].ruined
    if verdict.basis == "growth" and not has_ruin:
        said[0] += f" over {_benchmark(summary)}"
    else:
        theirs = _mean_result(verdict, benchmark, benchmark)
        said.append(f"the benchmark, {_benchmark(summary)}, {theirs}")
    short = _short(summary, verdict, rivals, where=", on average")
    mean = "Taking the mean of the paths"
    if verdict.basis != "growth" and summary["options"].get("inflation") is not None:
        mean += " in the opening's money" if verdict.basis == "money" else " before inflation"
    reasons = f"{mean}, {joined(said)}."
    if verdict.decided_by == "unpaid":
        zeros = "Those means count 0 for each path that lasted."
        reasons = sentences(reasons, zeros, _unpaid_in_failures(summary, verdict, rivals[0]))
    if len(rivals) > len(named):
        reasons += f" The table has {counted(len(rivals) - len(named), 'other')}."
    share = simulated_rows(summary)[rivals[0]]["share_won"]
    if share is not None and verdict.lead(rivals[0], benchmark) * (share - 0.5) < 0:
        often = rate_of_success(share) if share > 0.5 else f"only {rate_of_success(share)}"
        reasons += f" Yet {rivals[0]} beat the benchmark from {often} of starts."
    return Answer(short, reasons)
