"""The results that users hold: labelled pandas objects, a run folder and a report."""

from mtportfolio.results.backtest import Result
from mtportfolio.results.run import Attachments
from mtportfolio.results.studies import Comparison, Simulation, Sweep

__all__ = ["Attachments", "Comparison", "Result", "Simulation", "Sweep"]
