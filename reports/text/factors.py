"""The regression on factors, as columns for the terminal and for pages."""

from collections.abc import Callable

from mtportfolio.reports.text.fields import Field
from mtportfolio.reports.text.numbers import Number, counted, fixed, percent, tenths
from mtportfolio.storage.summaries import Entry, FactorFit, MarketSummary


def _first_fit(summary: MarketSummary) -> FactorFit | None:
    """All strategies are fitted to the same factors on the same dates, so any fit tells those."""
    fits = (entry.get("factors") for entry in summary["strategies"].values())
    return next(filter(None, fits), None)


def _field(
    title: str, pick: Callable[[FactorFit], Number], write: Callable[[Number], str]
) -> Field:
    def read(entry: Entry) -> Number:
        fit = entry.get("factors")
        return None if fit is None else pick(fit)

    return Field(title, read, write)


def _loading_fields(factor: str) -> list[Field]:
    return [
        _field(factor, lambda fit: fit["loadings"][factor], fixed),
        _field(f"t of {factor}", lambda fit: fit["loadings_t"][factor], tenths),
    ]


def factor_fields(summary: MarketSummary) -> list[Field]:
    """Alpha and each loading, with their t-statistics, and R². There are none without factors."""
    first = _first_fit(summary)
    if first is None:
        return []
    found = [
        _field("Alpha", lambda fit: fit["alpha"], percent),
        _field("t of alpha", lambda fit: fit["alpha_t"], tenths),
    ]
    for factor in first["loadings"]:
        found += _loading_fields(factor)
    return [*found, _field("R²", lambda fit: fit["r_squared"], fixed)]


def method(summary: MarketSummary) -> str:
    """How the figures were made, and how to read them."""
    first = _first_fit(summary)
    if first is None:
        return ""
    return (
        f"A regression of {counted(first['observations'], 'excess return')} after costs on the "
        "factors. Alpha is the annual return that they do not explain. Each t-statistic is Newey "
        f"and West's, with {counted(first['lags'], 'lag')}, and one within ±2 could be luck."
    )
