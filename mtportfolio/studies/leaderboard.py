"""The summary of a comparison, from those of its markets."""

from statistics import fmean, median
from typing import Any, Final, cast

from mtportfolio.errors import listing
from mtportfolio.evidence.yardsticks import YARDSTICKS
from mtportfolio.notices import Notice, notice_keys, notices_in
from mtportfolio.storage.summaries import (
    MONEY_KEYS,
    ComparisonSummary,
    Entry,
    MarketSummary,
    Standing,
    is_in_money,
)
from mtportfolio.storage.verdict import Verdict, stored, verdict_of

_COLUMNS: Final = (
    "rank",
    "hindsight",
    "final_wealth",
    "cagr",
    "volatility",
    "sharpe",
    "max_drawdown",
    "turnover",
    "edge",
    "edge_low",
    "edge_high",
    "deflated_sharpe",
    "break_even_fee_bps",
    "deflated_sharpe_vs_benchmark",
)
_OVER_CASH: Final = ("edge_over_cash", "break_even_fee_over_cash_bps", "capacity_over_cash")

Markets = dict[str, MarketSummary]


def _standing(entries: list[Entry], leads: list[int]) -> Standing:
    """A strategy's standing, from its entry and its lead in each market. It is not yet ranked."""
    first = entries[0]
    edges = [entry["edge"] for entry in entries if entry["edge"] is not None]
    is_whole = len(edges) == len(entries)
    standing = Standing(
        strategy=first["strategy"],
        about=first["about"],
        parameters=first["parameters"],
        hindsight=first["hindsight"],
        is_index=first["is_index"],
        lagged=first["lagged"],
        multitask=first["multitask"],
        reads_slots=first["reads_slots"],
        rank=None,
        mean_edge=fmean(edges) if is_whole else None,
        median_edge=median(edges) if is_whole else None,
        worst_edge=min(edges) if is_whole else None,
        won=leads.count(1),
        median_turnover=median(entry["turnover"] for entry in entries),
    )
    # What belongs to one market does not apply to several.
    own = first if len(entries) == 1 else dict.fromkeys(first)
    return cast(Standing, {**own, **standing})


def _standings(
    markets: Markets, verdicts: list[Verdict[str]], on_average: Verdict[str]
) -> dict[str, Standing]:
    summaries = list(markets.values())
    standings = {}
    for label in summaries[0]["strategies"]:
        leads = [verdict.lead(label, summaries[0]["benchmark"]) for verdict in verdicts]
        standings[label] = _standing([market["strategies"][label] for market in summaries], leads)
    for label, rank in on_average.ranks(among=standings).items():
        standings[label]["rank"] = rank
    return standings


def _row(market: MarketSummary, label: str) -> dict[str, Any]:
    entry = market["strategies"][label]
    row: dict[str, Any] = {"market": market["market"], "strategy": label}
    row |= {key: entry[key] for key in _COLUMNS}
    row |= {key: entry[key] for key in YARDSTICKS}
    if "impact_paid" in entry:
        row["impact_paid"] = entry["impact_paid"]
    if "capacity" in entry:
        row["capacity"] = entry["capacity"]
    row |= {key: entry[key] for key in _OVER_CASH if key in entry}
    row["other_lag"] = entry["other_lag"]["lag"]
    row["other_lag_edge"] = entry["other_lag"]["edge"]
    if is_in_money(market["options"]):
        row |= {key: entry[key] for key in MONEY_KEYS}
    return row


def _rows(market: MarketSummary, verdict: Verdict[str]) -> list[dict[str, Any]]:
    """The market's rows of the leaderboard, best first."""
    return [_row(market, label) for label in verdict.ranks(among=market["strategies"])]


def _merged_notices(markets: Markets) -> list[Notice]:
    """Each notice once. One that does not hold for all the markets names those that it is about."""
    places: dict[Notice, list[str]] = {}
    for name, market in markets.items():
        for notice in notices_in(market):
            places.setdefault(notice, []).append(name)
    merged = []
    for notice, names in places.items():
        is_general = len(names) == len(markets)
        merged.append(notice if is_general else notice.reworded(f"{listing(names)}: {notice}"))
    return merged


def _p_value(markets: Markets) -> float | None:
    """Bonferroni's bound on the markets' p-values."""
    p_values = [market["spa_p_value"] for market in markets.values()]
    tests = [p_value for p_value in p_values if p_value is not None]
    return min(1.0, len(tests) * min(tests)) if tests else None


def overall(markets: Markets, windows: float | None) -> ComparisonSummary:
    """The summary of a comparison on these markets, which may be spans of so many years."""
    first = next(iter(markets.values()))
    notices = notice_keys(_merged_notices(markets))
    verdicts = [verdict_of([market]) for market in markets.values()]
    on_average = verdict_of(list(markets.values()))
    summary = ComparisonSummary(
        format=first["format"],
        kind=first["kind"],
        version=first["version"],
        options=first["options"],
        benchmark=first["benchmark"],
        benchmark_hindsight=first["benchmark_hindsight"],
        notices=notices["notices"],
        notice_details=notices["notice_details"],
        verdict=stored(on_average),
        spa_p_value=_p_value(markets),
        strategies=_standings(markets, verdicts, on_average),
        leaderboard=[row for rows in map(_rows, markets.values(), verdicts) for row in rows],
        markets=markets,
        windows=windows,
    )
    own = first if len(markets) == 1 else dict.fromkeys(first)
    return cast(ComparisonSummary, {**own, **summary})
