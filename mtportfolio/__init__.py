"""Backtest portfolios with multitask exponentiated gradient.

The public API is what `docs/reference/python.md` lists, and `mtportfolio.learn`. The rest
may change.
"""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

from mtportfolio.errors import InputError, StrategyError
from mtportfolio.notices import DataWarning
from mtportfolio.version import VERSION

# Python started in the checkout's root finds this folder first. The installed copy supplies
# `strategies`, `data_sources` and `reports`.
__path__ = extend_path(__path__, __name__)
__version__ = VERSION

if TYPE_CHECKING:
    from mtportfolio.api import (
        backtest,
        check,
        compare,
        inspect,
        load,
        open_journal,
        open_run,
        orders,
        report,
        simulate,
        sweep,
    )
    from mtportfolio.data_sources.download import download
    from mtportfolio.inspection import Inspection
    from mtportfolio.listings import catalogue
    from mtportfolio.live.result import Journal, Orders
    from mtportfolio.market.market import Market
    from mtportfolio.named_experiments import experiment
    from mtportfolio.results import Comparison, Result, Simulation, Sweep

__all__ = [
    "Comparison",
    "DataWarning",
    "InputError",
    "Inspection",
    "Journal",
    "Market",
    "Orders",
    "Result",
    "Simulation",
    "StrategyError",
    "Sweep",
    "backtest",
    "catalogue",
    "check",
    "compare",
    "download",
    "experiment",
    "inspect",
    "load",
    "open_journal",
    "open_run",
    "orders",
    "report",
    "simulate",
    "sweep",
]
_HOMES = {  # Of the names that are not in `api`
    "catalogue": "listings",
    "download": "data_sources.download",
    "experiment": "named_experiments",
}


def __getattr__(name: str) -> Any:
    """Import pandas and numba only when they are used, so that `--help` is quick."""
    if name in __all__:
        return getattr(import_module(f"mtportfolio.{_HOMES.get(name, 'api')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
