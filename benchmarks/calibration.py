"""The calibrated σ against the best fixed σ, over every size of the known-optimum market.

Each cell is the ratio of their mean regrets. The exit status is 1 if any is above the target. With
the default options it writes their ranges into the manual.
"""

import argparse
import itertools
import sys

import numpy as np
import pandas as pd
from tables import markdown, write_table

from mtportfolio.experiments.known_market import SPREADS, best_portfolios, simulate

TARGET = 1.25
RESAMPLES = 200


def ratio(regrets: np.ndarray) -> np.ndarray:
    """Calibrated over the best fixed σ, from a row for each run."""
    means = regrets.mean(axis=-2)
    return np.asarray(means[..., 0] / means[..., 1:].min(axis=-1))


def main() -> int:
    """Print the grid."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tasks", type=int, default=1024, help="tasks simulated for each cell")
    parser.add_argument("--decay", type=float, default=0.6, help="the base is ∝ decay^j")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    cells, rows = [], []
    sizes = itertools.product((False, True), (4, 16, 64), (3, 10), (500, 5000))
    for turns, count, size, periods in sizes:
        base = options.decay ** np.arange(size)
        runs = max(2, options.tasks // count)
        for spread in SPREADS:
            bests = [best_portfolios(rng, base / base.sum(), count, spread) for _ in range(runs)]
            regrets = np.array([simulate(rng, u, periods, turns).expected.mean(0) for u in bests])
            error = ratio(regrets[rng.integers(runs, size=(RESAMPLES, runs))]).std()
            cells.append((float(ratio(regrets)), error))
        row = [f"{value:.2f}" for value, _ in cells[-len(SPREADS) :]]
        rows.append(["in turns" if turns else "at once", count, size, periods, *row])
    values, errors = np.array(cells).T
    missed = int((values > TARGET).sum())
    table = pd.DataFrame(
        rows, columns=["Tasks play", "N", "d", "T", *(f"s = {s:g}" for s in SPREADS)]
    )
    caption = (
        f"The worst cell is {values.max():.2f} and the mean {values.mean():.2f}, with standard "
        f"errors up to {errors.max():.3f}."
    )
    print(markdown(table), end="\n\n")
    if options == parser.parse_args([]):
        # The cells have one width, so their order as text is their order as numbers.
        by_size = table.drop(columns=["d", "T"]).groupby(["Tasks play", "N"])
        ranges = by_size.min() + "–" + by_size.max()
        write_table("calibration-sizes", ranges.reset_index(), caption)
    else:
        print(caption)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
