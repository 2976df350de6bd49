"""The options that say where runs are made, and how one is replayed."""

import re
from dataclasses import dataclass

from mtportfolio.errors import InputError, as_typed
from mtportfolio.options.costs import MAX_FEE_BPS
from mtportfolio.options.declare import Heading, Options, option


@dataclass(frozen=True)
class WorkerOptions(Options):
    """Where many runs are made."""

    threads: int | None = option(
        None,
        "COUNT",
        "How many cores to use. By default all.",
        heading=Heading.WORKERS,
        low=1,
        high=1024,
    )
    scheduler: str | None = option(
        None, "ADDRESS", "Run on the Dask cluster at this address.", heading=Heading.WORKERS
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scheduler and not re.match(r"(tcp|tls|wss?|inproc)://|(?!.*://)", self.scheduler):
            raise InputError(
                f"{as_typed('--scheduler')} must be like tcp://host:8786, not {self.scheduler!r}."
            )


@dataclass(frozen=True)
class ReplayOptions(Options):
    """How a run is replayed in vectorbt."""

    audit: bool = option(
        False, "", "Replay the run in vectorbt and show the difference.", heading=Heading.REPLAY
    )
    capital: float | None = option(
        None,
        "AMOUNT",
        "Replay with this much money in whole shares, and export the orders.",
        heading=Heading.REPLAY,
        low=1,
        high=1e15,
    )
    fixed_fee: float = option(
        0.0, "AMOUNT", "With --capital, a further fee on each order.", heading=Heading.REPLAY
    )
    slippage_bps: float = option(
        0.0,
        "BPS",
        "With --capital, how much worse each price is.",
        heading=Heading.REPLAY,
        high=MAX_FEE_BPS,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.capital is None and (self.fixed_fee or self.slippage_bps):
            raise InputError(
                f"{as_typed('--fixed-fee')} and {as_typed('--slippage-bps')} apply to a replay. "
                f"Give {as_typed('--capital')} too."
            )
