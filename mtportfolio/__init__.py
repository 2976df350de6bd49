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
    from mtportfolio.api.live import open_journal, orders
    from mtportfolio.api.markets import inspect, load
    from mtportfolio.api.runs import backtest, check, compare, simulate, sweep
    from mtportfolio.api.saved import open_run, report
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
_NAMES_IN = {
    "api.live": ("open_journal", "orders"),
    "api.markets": ("inspect", "load"),
    "api.runs": ("backtest", "check", "compare", "simulate", "sweep"),
    "api.saved": ("open_run", "report"),
    "data_sources.download": ("download",),
    "inspection": ("Inspection",),
    "listings": ("catalogue",),
    "live.result": ("Journal", "Orders"),
    "market.market": ("Market",),
    "named_experiments": ("experiment",),
    "results": ("Comparison", "Result", "Simulation", "Sweep"),
}


def __getattr__(name: str) -> Any:
    """Import pandas and numba only when they are used, so that `--help` is quick."""
    for module, names in _NAMES_IN.items():
        if name in names:
            return getattr(import_module(f"mtportfolio.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
