"""The ledger for weights that are already known, and for blends of finished runs."""

from collections.abc import Iterable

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


def blend(tape: Tape, parts: Iterable[tuple[Array, Trace]], detail: Detail) -> Trace:
    """Hold a mix of paper-traded runs, each with its share in every period, and pay the net trade."""
    targets = np.zeros_like(tape.relatives)
    for shares, trace in parts:
        assert trace.weights is not None
        targets += shares[:, None] * trace.weights
    return replay(tape, targets, detail)
