"""Times a rival, inside that rival's own environment, and prints JSON. `speed.py` runs this."""

import json
import sys
import time
import warnings
from collections.abc import Callable
from importlib.metadata import version

import numpy as np
import pandas as pd

FEE = 0.001


def best_of(repeats: int, work: Callable[[], float]) -> dict[str, float]:
    """The least time of some warm runs, and the final wealth that they give."""
    wealth, seconds = work(), []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return {"seconds": min(seconds), "wealth": float(wealth)}


def universal_portfolios(prices: pd.DataFrame) -> dict[str, dict[str, float]]:
    from universal import algos

    kinds = {"eg": algos.EG, "pamr": algos.PAMR, "olmar": algos.OLMAR, "ons": algos.ONS}
    return {
        name: best_of(2, lambda kind=kind: kind().run(prices).total_wealth)
        for name, kind in kinds.items()
    }


def vectorbt(prices: pd.DataFrame) -> dict[str, dict[str, float]]:
    import vectorbt

    weights = pd.DataFrame(1 / prices.shape[1], prices.index, prices.columns)
    weights.iloc[-1] = np.nan

    def wealth(engine: str) -> float:
        portfolio = vectorbt.Portfolio.from_orders(
            prices,
            weights,
            size_type="targetpercent",
            fees=FEE,
            cash_sharing=True,
            group_by=True,
            call_seq="auto",
            init_cash=1e6,
            engine=engine,
        )
        return portfolio.final_value() / 1e6

    return {name: best_of(10, lambda name=name: wealth(name)) for name in ("numba", "rust")}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rival, path = sys.argv[1:]
    found = {"universal-portfolios": universal_portfolios, "vectorbt": vectorbt}[rival]
    print(json.dumps({"version": version(rival), **found(pd.DataFrame(np.load(path)))}))
