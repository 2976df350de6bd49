"""How much of each strategy's return some factors explain."""

from mtportfolio.reports.html.blocks import Block, Text
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.text.factors import factor_fields, method
from mtportfolio.reports.text.numbers import percent, tenths
from mtportfolio.reports.view import View

_CLEAR_T = 2.0  # About the 5% level, on both sides


def factors_table(view: View, title: str = "") -> list[Block]:
    """Each strategy's alpha and loadings, in a run that has factors."""
    wanted = factor_fields(view.summary)
    return strategy_table(view, "factors", title, wanted, note=method(view.summary))


def factors(view: View) -> list[Block]:
    """The section on factors."""
    leader = next(iter(view.entries))
    fit = view.entries[leader].get("factors")
    if fit is None or fit["alpha_t"] is None:
        return factors_table(view)
    verdict = "which could be luck"
    if abs(fit["alpha_t"]) >= _CLEAR_T:
        verdict = "which is beyond noise for a strategy taken alone"
    said = (
        f"After the factors, {view.name(leader)} had an alpha of {percent(fit['alpha'])} a year "
        f"(t = {tenths(fit['alpha_t'])}), {verdict}."
    )
    return [Text(said), *factors_table(view)]
