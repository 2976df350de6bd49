"""What can happen to an account at a close. A period's events are bits of one number."""

REBALANCE = 1  # It traded towards a target, or found that there was nothing to trade.
WAITING = 1 << 1  # A stated weight waited in cash, because its asset could not be bought.
DEPLETED = 1 << 2  # A withdrawal emptied it.
STRANDED = 1 << 3  # The limits left money in cash.
BREACH = 1 << 4  # A limit could not be kept.

# A limit changed the trade.
MAX_WEIGHT = 1 << 5
GROUP_LIMITS = 1 << 6
MAX_TURNOVER = 1 << 7
MIN_TRADE = 1 << 8
MAX_PARTICIPATION = 1 << 9
BAND = 1 << 10
MAX_LEVERAGE = 1 << 11

MARGIN_CALL = 1 << 12  # Its gross exposure was too high, and was scaled down.
RUINED = 1 << 13  # It lost all that it had, in the period that followed.
FINISHING = 1 << 14  # It only went on with an earlier trade, as `finishing.py` describes.
