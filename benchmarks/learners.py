"""What one task's turn costs as tasks are added: a `predict` and an `update`, from Python."""

import argparse
import time
from collections.abc import Callable

import numpy as np

from mtportfolio.learn import MTEG, MTOGD, Learner, MTPNorm

COUNTS = (10, 1_000, 10_000)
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
    """Print microseconds a turn. The last ratio is about 1 for O(d), and about 10 for O(Nd)."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-d", type=int, default=16)
    size = parser.parse_args().d
    print("| Learner | " + " | ".join(f"N = {n:,}" for n in COUNTS) + " | Last two, as a ratio |")
    print("| --- " * (len(COUNTS) + 2) + "|")
    for name, make in LEARNERS.items():
        costs = [1e6 * seconds_a_turn(make(count, size)) for count in COUNTS]
        cells = " | ".join(f"{cost:,.0f} µs" for cost in costs)
        print(f"| {name} | {cells} | {costs[-1] / costs[-2]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
