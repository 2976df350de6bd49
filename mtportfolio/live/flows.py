"""How long a real account's deposits and withdrawals lie idle."""

from mtportfolio.storage.journal import Entry


class IdleFlows:
    """The money of flows that lies in cash, and so misses the backtest's return: its cash drag.

    A deposit is idle from the day that shows it until trades that were listed since are made. A
    withdrawal is idle from the close of the sales that raise it until it leaves or is cancelled.
    """

    def __init__(self) -> None:
        self._deposited = 0.0
        self._deposit_day = ""
        self._raised = 0.0

    def fill(self, entry: Entry, set_aside: float, as_listed: bool) -> None:
        """Note that an entry's close has come. `set_aside` is the money that is to be taken out."""
        if entry["trades"] and as_listed and entry["day"] >= self._deposit_day:
            self._deposited = 0.0
        self._raised = min(set_aside, self._raised + entry["withdrawn"])

    def move(self, day: str, paid_in: float, taken_out: float) -> None:
        """Note the flows that a day shows."""
        if paid_in:
            self._deposited += paid_in
            self._deposit_day = day
        from_deposits = max(taken_out - self._raised, 0.0)
        self._raised = max(self._raised - taken_out, 0.0)
        self._deposited = max(self._deposited - from_deposits, 0.0)

    def within(self, cash: float) -> float:
        """The idle money, in an account that has this much cash."""
        return min(self._deposited + self._raised, max(cash, 0.0))
