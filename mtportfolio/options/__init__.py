"""Every option of a run, stated once for the command line, config files, Python and reports.

This package is imported for `--help`, so it uses the standard library alone.
"""

import re
from collections.abc import Mapping
from numbers import Real

from mtportfolio.options.costs import MAX_AUM, MAX_FEE_BPS
from mtportfolio.options.declare import (
    FROM_PYTHON,
    Heading,
    Option,
    check_number,
    declared,
    iso_date,
    plain,
)
from mtportfolio.options.ordering import OrderOptions
from mtportfolio.options.reading import ReadingKeywords, ReadingOptions
from mtportfolio.options.running import ReplayOptions, WorkerOptions
from mtportfolio.options.simulating import PathOptions
from mtportfolio.options.timing import MAX_LAG
from mtportfolio.options.trading import TradingKeywords, TradingOptions

__all__ = [
    "FROM_PYTHON",
    "MAX_AUM",
    "MAX_FEE_BPS",
    "MAX_LAG",
    "Heading",
    "Option",
    "OrderOptions",
    "PathOptions",
    "ReadingKeywords",
    "ReadingOptions",
    "ReplayOptions",
    "TradingKeywords",
    "TradingOptions",
    "WorkerOptions",
    "check_number",
    "declared",
    "is_mix",
    "iso_date",
    "plain",
]

DEFAULT_SOURCE = "nyse-o"
DEFAULT_STRATEGY = "mt-eg"
DEFAULT_STRATEGIES = (DEFAULT_STRATEGY, "it-eg", "st-eg", "buy-and-hold")
DEFAULT_BENCHMARK = "buy-and-hold"
DEFAULT_FOLDS = 10
# The two kinds of strategy that name a file.
OWN_FILE = re.compile(r"(?P<path>.+?\.py)(:(?P<name>\w*)(:(?P<rest>.*))?)?")
TABLE_FILE = re.compile(r"(?!.*\.py:).+\.(csv|tsv|txt|xlsx|parquet)(#.*)?", re.IGNORECASE)
OPTIONS = {
    name: about
    for kind in (
        ReadingOptions,
        TradingOptions,
        OrderOptions,
        PathOptions,
        ReplayOptions,
        WorkerOptions,
    )
    for name, about in declared(kind).items()
}


def flag(name: str) -> str:
    """The command-line spelling of a keyword."""
    return OPTIONS[name].flag if name in OPTIONS else "--" + name.replace("_", "-")


def is_mix(spec: object) -> bool:
    """Whether this gives a number for each of some names, as {"SPY": 0.6, "AGG": 0.4} does."""
    if not isinstance(spec, Mapping) or not spec:
        return False
    return all(isinstance(weight, Real) for weight in spec.values())
