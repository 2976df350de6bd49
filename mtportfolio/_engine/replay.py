"""The ledger for weights that are already known."""

import numpy as np

from mtportfolio._engine.jit import Array, entry
from mtportfolio._engine.loop import Book, settle
from mtportfolio._engine.protocol import Detail, Trace, run_once
from mtportfolio._engine.tape import Tape

HOLD = -1.0  # As the first entry of a row of targets, it leaves the account to drift.


@entry
def _loop(targets: Array, tape: Tape, book: Book) -> None:
    for t in range(len(tape.relatives)):
        target = targets[min(t, len(targets) - 1)]
        settle(book, tape, t, book.held if target[0] == HOLD else target)


def replay(tape: Tape, targets: Array, detail: Detail) -> Trace:
    """Trade to each row of targets, in the tape's columns. The last row stands from then on."""
    return run_once(_loop, np.require(targets, float, ["C", "W"]), tape, detail)


def as_targets(weights: Array, tape: Tape) -> Array:
    """Rows of weights on the market's assets, for a tape with one account. The rest is cash."""
    targets = weights.take(tape.columns, axis=1)
    targets[:, -1] = np.maximum(1 - weights @ np.ones(weights.shape[1]), 0)
    return targets
