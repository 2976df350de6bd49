"""Equal weights in the assets that one of the user's signals scores highest, or lowest."""

import numpy as np

from mtportfolio.account.targets import Targets, on_schedule
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.parameters import Choice, Parameter
from mtportfolio.engine.strategy import Strategy, one_by_one
from mtportfolio.errors import InputError, as_typed, unknown
from mtportfolio.market.market import SIGNAL, signal_names
from mtportfolio.view.arrays import ABSENT
from mtportfolio.view.view import MarketView


class _Name(Parameter):
    """Any text. Whether it names something is known only once there is a market."""

    def read(self, value: object, name: str) -> str:
        return str(value)


def _known_values(view: MarketView, signal: str) -> Array:
    """The signal as it is known before each period, with NaN for what is not listed."""
    names = signal_names(view.market)
    if not names:
        option = as_typed("--signal", placeholder="NAME=SOURCE")
        raise InputError(f"ranked needs a signal. Give {option}.")
    if signal == "" and len(names) > 1:
        raise InputError(f"ranked trades one signal. Name it, as in ranked:signal={names[0]}.")
    signal = signal or names[0]
    if signal not in names:
        raise unknown("signal", signal, names, "in ranked")
    arrays = view.arrays
    panel = view.laid_out(view.market.panels[SIGNAL + signal], arrays)
    values = panel[view.known(np.arange(view.length))]
    values[: view.first_knowing(0)] = np.nan
    values[(arrays.status[:-1] == ABSENT) | ~arrays.is_asset] = np.nan
    return np.asarray(values)


def _plan(view: MarketView, signal: str, top: float, side: str) -> Targets:
    values = _known_values(view, signal)
    places = -values if side == "high" else values
    scored = np.isfinite(values).sum(axis=1)
    counts = np.maximum(np.round(top * scored), 1).astype(int)
    last_chosen = np.take_along_axis(np.sort(places, axis=1), counts[:, None] - 1, axis=1)
    chosen = places <= last_chosen  # Assets that tie with the last one are held too.
    chosen[scored == 0] = view.arrays.is_asset
    return on_schedule(view, chosen / chosen.sum(axis=1, keepdims=True))


STRATEGIES = [
    Strategy(
        "ranked",
        "Equal weights in the assets that one of your signals scores highest",
        "",
        one_by_one(_plan),
        {
            "signal": _Name("", "its name, which may be left out if there is only one"),
            "top": Parameter(0.3, "the share of the scored assets to hold", high=1),
            "side": Choice("high", "which end of the signal to hold", words=("high", "low")),
        },
        reads_signals=True,
        applies=lambda view: False,
    )
]
