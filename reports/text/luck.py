"""Could it be luck? The answer is about the lead of the benchmark's best rival, if it has one."""

from mtportfolio.errors import listing
from mtportfolio.notices import has_look_ahead
from mtportfolio.reports.text.answers import Answer, edge_of, part_of
from mtportfolio.reports.text.leverage import is_about_cash
from mtportfolio.reports.text.numbers import chance, counted
from mtportfolio.reports.text.phrases import joined
from mtportfolio.storage.summaries import ComparisonSummary, MarketSummary
from mtportfolio.storage.verdict import Verdict, has_edge, outcome

LUCK = "Could it be luck?"
_SIGNIFICANCE = 0.05  # A p-value below this is more than luck.
_MAX_NAMED = 4  # Markets in one sentence
_NO_LEAD = "There is no lead to test."
_LOOK_AHEAD = "But the run probably has look-ahead."


def _spa_test(p_value: float) -> str:
    if p_value < 0.001:
        return "(SPA test, p < 0.001)"
    return f"(SPA test, p = {p_value:.3f})"


def _of_field(p_value: float) -> str:
    """What Hansen's test says of the field. It favours a steady lead over a large one."""
    verdict = "every lead over the benchmark could be luck"
    if p_value < _SIGNIFICANCE:
        verdict = "at least one lead over the benchmark is too steady to be luck"
    return f"Allowing for all the strategies tried, {verdict} {_spa_test(p_value)}."


def _untestable(verdict: Verdict[str], best: str, benchmark: str, said: str) -> Answer | None:
    """The answer if the best rival has no lead, or has one that is not a lead in growth."""
    if benchmark not in verdict.scores:
        return Answer("Not known.", "This run was saved without the benchmark's money.")
    if verdict.lead(best, benchmark) <= 0:
        if verdict.basis != "growth":
            said = "With these payments, no strategy did better than the benchmark."
        return Answer(_NO_LEAD, said)
    if outcome(verdict.scores[best].growth) <= 0:
        return Answer("Yes.", f"{said} It won only by the order in which the returns came.")
    return None


def _after_selection(summary: MarketSummary, rivals: list[str], said: str) -> Answer:
    """A clear lead may be only the luckiest of several."""
    count = len(rivals)
    if count == 1:
        return Answer("Unlikely.", said)
    p_value = summary.get("spa_p_value")
    if p_value is not None and p_value >= _SIGNIFICANCE:
        return Answer("Possibly.", f"{said} {_of_field(p_value)}")
    deflated = summary["strategies"][rivals[0]].get("deflated_sharpe_vs_benchmark")
    if deflated is None:
        if p_value is None:
            return Answer("Possibly.", f"{said} It does not allow for picking the best of {count}.")
        return Answer("Unlikely.", f"{said} {_of_field(p_value)}")
    # Hansen's test may pass on another strategy's lead, so the leader must pass its own as well.
    test = (
        f"a test that allows for picking the best of {count} (deflated Sharpe {chance(deflated)})"
    )
    if deflated > 1 - _SIGNIFICANCE:
        return Answer("Unlikely.", f"{said} The lead also passes {test}.")
    said += f" The lead fails {test}."
    if p_value is not None:
        said += f" Another test is less strict. {_of_field(p_value)}"
    return Answer("Possibly.", said)


def luck(summary: MarketSummary, verdict: Verdict[str]) -> Answer | None:
    """Whether the leader's gap to the benchmark is within noise."""
    rivals = verdict.rivals(summary["benchmark"])
    # The answer on cash has its own word on luck.
    if not rivals or is_about_cash(summary, verdict):
        return None
    best = rivals[0]
    entry = summary["strategies"][best]
    if entry.get("ruined") is not None:
        return Answer(_NO_LEAD, f"{best} was ruined.")
    if not has_edge(entry):
        return Answer("Not known.", "The benchmark was ruined, so a lead over it has no size.")
    gap = edge_of(entry)._replace(size=verdict.scores[best].growth)
    said = f"{best} {gap.against('the benchmark')}."
    if verdict.basis != "growth":
        said = f"In growth, {said}"
    if answer := _untestable(verdict, best, summary["benchmark"], said):
        return answer
    if gap.low is None:
        why = "There are too few periods for" if "edge" in entry else "This run was saved without"
        return Answer("Not known.", f"{said} {why} an interval.")
    if gap.clear_sign == 0:
        said += " The interval includes zero, so that is within noise."
        p_value = summary.get("spa_p_value")
        return Answer("Yes.", said if p_value is None else f"{said} {_of_field(p_value)}")
    said += " The interval leaves out zero."
    if has_look_ahead(summary):
        return Answer("Not known.", f"{said} {_LOOK_AHEAD}")
    return _after_selection(summary, rivals, said)


def luck_across(summary: ComparisonSummary, verdict: Verdict[str]) -> Answer | None:
    """Luck over several markets. The short answer is about the leader's own leads."""
    markets = summary["markets"]
    rivals = verdict.rivals(summary["benchmark"])
    if not rivals:
        return None
    best = rivals[0]
    said = f"On average, {best} did not grow faster than the benchmark."
    if answer := _untestable(verdict, best, summary["benchmark"], said):
        return answer
    if summary["spa_p_value"] is None:
        return Answer("Not known.", "No test of luck applies.")
    p_values = {name: market.get("spa_p_value") for name, market in markets.items()}
    tests = {name: p for name, p in p_values.items() if p is not None}
    passed = [name for name, p in tests.items() if len(tests) * p < _SIGNIFICANCE]  # Bonferroni
    allowing = f"Allowing for all the strategies and {part_of(summary)}s tried"
    test = _spa_test(summary["spa_p_value"])
    if not passed:
        return Answer("Yes.", f"{allowing}, every lead over the benchmark could be luck {test}.")
    where = joined(passed) if len(passed) <= _MAX_NAMED else listing(passed, _MAX_NAMED)
    said = f"{allowing}, at least one strategy's lead on {where} is too steady to be luck {test}."
    if has_look_ahead(summary):
        return Answer("Not known.", f"{said} {_LOOK_AHEAD}")
    own = [name for name in passed if edge_of(markets[name]["strategies"][best]).clear_sign > 0]
    if not own:
        return Answer(f"Yes, for {best}.", f"{said} But that strategy is not {best}.")
    if len(passed) < len(tests):
        said += " Elsewhere, every lead could be luck."
    if len(own) == len(markets):
        return Answer("Unlikely.", said)
    doubtful = len(markets) - len(own)
    return Answer(f"In {doubtful} of {counted(len(markets), part_of(summary))}.", said)
