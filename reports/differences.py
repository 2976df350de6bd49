"""What sets several runs apart, and names for them that say so."""

from collections.abc import Mapping, Sequence
from typing import Any

from mtportfolio.options import flag
from mtportfolio.reports.text import phrases
from mtportfolio.reports.text.numbers import abbreviated, numbered
from mtportfolio.reports.view import benchmark_of
from mtportfolio.storage.summaries import MarketSummary

Markets = Sequence[MarketSummary]  # Those of one run
Conditions = dict[str, list[str]]  # Each run's value of each condition, by its title

ABOUT_DATA = ("market", "span", "data")
_MAX_IN_NAME = 3  # With more options that differ, a name has only those that tell runs apart.
_LONGEST_VALUE = 32  # Letters, in a name
_MEANINGLESS = ("data", "grouping")  # Their values are a hash and a number, which name nothing.
_SWEEPS = {"strategy": "swept strategy", "grid": flag("grid"), "folds": flag("folds")}
_UNTITLED = ("market", "kind", "strategies")  # A name needs only the value of these.


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={_written(item)}" for key, item in value.items())
    if value is None or value == []:
        return "unset"
    return phrases.written(value, ",.12g")


def _main(market: MarketSummary) -> dict[str, str]:
    options = market["options"]
    return {
        "kind": market["kind"],
        "market": phrases.market_title(market),
        "span": phrases.span(market),
        flag("fee_bps"): f"{options['fee_bps']:g}",
        flag("lag"): phrases.lag(options, market["strategies"]),
        flag("rebalance"): str(options["rebalance"]),
        flag("benchmark"): benchmark_of(market),
    }


def _minor(market: MarketSummary, groupings: list[object]) -> dict[str, str]:
    found = {flag(key): _written(value) for key, value in market["options"].items()}
    if not phrases.has_slots(market["strategies"]):
        del found[flag("slots")], found[flag("learn_from")]  # Nothing in this run has them.
    keys: Mapping[str, object] = market
    found |= {title: _written(keys[key]) for key, title in _SWEEPS.items() if key in keys}
    found["grouping"] = str(groupings.index(market["tasks"]) + 1)
    found["data"] = market["data_fingerprint"][:8]
    return found


def _by_title(runs: Sequence[Sequence[dict[str, str]]]) -> Conditions:
    """The conditions that all runs have. A run's value lists those of its markets."""
    every = [market for run in runs for market in run]
    titles = [title for title in every[0] if all(title in market for market in every)]
    return {
        title: ["; ".join(dict.fromkeys(market[title] for market in run)) for run in runs]
        for title in titles
    }


def unlike(found: Conditions) -> Conditions:
    """The conditions in which the runs differ."""
    return {title: values for title, values in found.items() if len(set(values)) > 1}


def conditions(runs: Sequence[Markets]) -> Conditions:
    """Each run's main conditions, and any other in which the runs differ."""
    runs = [sorted(run, key=lambda market: market["market"]) for run in runs]
    groupings: list[object] = []
    for run in runs:
        groupings += [market["tasks"] for market in run if market["tasks"] not in groupings]
    found = _by_title([[_main(market) for market in run] for run in runs])
    minor = _by_title([[_minor(market, groupings) for market in run] for run in runs])
    for title, values in unlike(minor).items():
        found.setdefault(title, values)
    return found


def _own_strategies(runs: Sequence[Markets]) -> list[str]:
    labels = [list(run[0]["strategies"]) for run in runs]
    shared = set.intersection(*map(set, labels))
    return [", ".join(label for label in own if label not in shared) for own in labels]


def run_names(runs: Sequence[Markets], folders: Sequence[str]) -> list[str]:
    """A name for each run, from what sets it apart. Its folder settles what is left."""
    differences = unlike(conditions(runs)) | {"strategies": _own_strategies(runs)}
    for title in _MEANINGLESS:
        differences.pop(title, None)
    options = [title for title in differences if title.startswith("--")]
    always_named = options if len(options) <= _MAX_IN_NAME else []
    names: list[tuple[str, ...]] = [() for _ in runs]
    for title in dict.fromkeys(["market", *options, *differences]):
        if title not in differences:
            continue
        prefix = "" if title in _UNTITLED else f"{title} "
        values = abbreviated(differences[title], _LONGEST_VALUE)
        longer = [(*name, prefix + value) for name, value in zip(names, values, strict=True)]
        if len(set(longer)) > len(set(names)) or title in always_named:
            names = longer
    settled = []
    for name, folder in zip(names, folders, strict=True):
        is_clear = any(name) and names.count(name) == 1
        parts = name if is_clear else (*name, folder)
        settled.append(", ".join(filter(None, parts)))
    return numbered(settled)
