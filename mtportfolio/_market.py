"""Where a `Market` that was pickled by release 0.1 looks for its class."""

from mtportfolio.market.market import Market

__all__ = ["Market"]
