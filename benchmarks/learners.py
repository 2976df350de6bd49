"""What one task's turn costs as tasks are added: a `predict` and an `update`, from Python."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from tables import write_table

from mtportfolio.learn import MTEG, MTOGD, Learner, MTPNorm

COUNTS, SIZE = (10, 1_000, 10_000), 16
LEARNERS: dict[str, Callable[[int, int], Learner]] = {
    "MTOGD": MTOGD,
    "MTOGD, projecting in every turn": lambda n, d: MTOGD(n, d, sigma=0, eta=1e9),
    "MTEG, fixed b": lambda n, d: MTEG(n, d, b=3),
    "MTEG, calibrated": MTEG,
    "MTPNorm": MTPNorm,
}


def seconds_a_turn(learner: Learner, turns: int = 100, repeats: int = 5) -> float:
    """The quickest of several batches, so that compiling and other processes do not count."""
    rng, times = np.random.default_rng(0), []
    for _ in range(repeats):
        tasks = rng.integers(learner.n_tasks, size=turns).tolist()
        gradients = rng.normal(size=(turns, learner.d))
        start = time.process_time()
        for task, gradient in zip(tasks, gradients, strict=True):
            learner.predict(task)
            learner.update(gradient, task)
        times.append((time.process_time() - start) / turns)
    return min(times)


def main() -> None:
    """The last ratio is about 1 for O(d), and about 10 for O(Nd)."""
    rows = []
    for name, make in LEARNERS.items():
        costs = [1e6 * seconds_a_turn(make(count, SIZE)) for count in COUNTS]
        rows.append([name, *(f"{cost:,.0f} µs" for cost in costs), f"{costs[-1] / costs[-2]:.1f}"])
    columns = ["Learner", *(f"N = {n:,}" for n in COUNTS), "Last two, as a ratio"]
    write_table("turn", pd.DataFrame(rows, columns=columns))


if __name__ == "__main__":
    main()
