"""The options that say what the strategies work with: tasks, slots, signals and side tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from mtportfolio.errors import InputError, as_typed
from mtportfolio.options.declare import (
    Heading,
    Options,
    Unstated,
    option,
)
from mtportfolio.options.slots import SlotFamily, slot_family


@dataclass(frozen=True)
class StrategyOptions(Options):
    """What the strategies work with: tasks, slots, signals and side tables."""

    tasks: Any = option(
        None,
        "TASKS",
        "sectors, a CSV file with columns asset,group, split[:N], clusters:N, one, weekday or "
        "month. By default sectors where the source knows them, else split.",
        heading=Heading.COMMON,
        words=("sectors", "split", "clusters", "one", "weekday", "month"),
        path="file",
    )
    slots: str | None = option(
        None,
        "SLOTS",
        "What each task chooses among: auto for slow and fast styles over the whole market, market "
        "for the slow ones alone, styles within its group, rank:LOOKBACK:BUCKETS, position, or "
        "none to use signals and added slots alone. By default auto on your own dated data, and "
        "styles on the bundled sets.",
        heading=Heading.STRATEGIES,
        words=("auto", "styles", "market", "rank", "position", "none"),
    )
    learn_from: tuple[Any, ...] = option(
        (),
        "SOURCE",
        "Another market for multitask strategies to learn from and never trade, history for "
        "the evidence of US industries since 1926, or none. By default history, wherever the "
        "slots are auto by default. Repeatable.",
        heading=Heading.STRATEGIES,
        words=("history", "none"),
        path="source",
        label="Learnt from",
    )
    add_slot: tuple[Any, ...] = option(
        (),
        "STRATEGY",
        "A strategy to trade in each task as one more slot. Repeatable.",
        heading=Heading.STRATEGIES,
        path="strategy",
    )
    graph: Any = option(
        None,
        "FILE",
        "A CSV file with columns a,b,weight that links tasks. By default all are.",
        heading=Heading.STRATEGIES,
        path="file",
    )
    cash: bool = option(
        False,
        "",
        "Give each account a cash holding that learners can choose.",
        heading=Heading.STRATEGIES,
    )
    signals: tuple[Any, ...] = option(
        (),
        "NAME=SOURCE",
        "A table by date and asset, whose highest and lowest thirds become two more slots. "
        "Repeatable.",
        heading=Heading.STRATEGIES,
        flag="--signal",
        path="named source",
        label="Signals",
    )
    signal_speed: float = option(
        0.05,
        "FRACTION",
        "The part of the way to its target that a signal's slot trades at each rebalance of daily "
        "prices. Raise it for a slower schedule.",
        heading=Heading.STRATEGIES,
        high=1,
        label="Speed of the signals' slots",
    )
    group_weights: Any = option(
        Unstated("drift"),
        "RULE",
        "How a multitask strategy shares money among groups: drift, fixed, learned, or a file "
        "with columns group,weight.",
        heading=Heading.STRATEGIES,
        words=("drift", "fixed", "learned"),
        path="file",
        label="Money between groups",
    )
    market_values: Any = option(
        None,
        "SOURCE",
        "For cap-weighted, each asset's market value by date.",
        heading=Heading.STRATEGIES,
        path="source",
        label="Market values",
    )
    weights_dated: str = option(
        "decided",
        "RULE",
        "Whether a table's row is decided at its date's close and traded after the lag, or is held "
        "during the period that ends on its date.",
        heading=Heading.STRATEGIES,
        choices=("decided", "held"),
        label="Rows of weights are dated when",
    )

    def named_signals(self) -> dict[str, Any]:
        """Each signal's source, by its name."""
        pairs: list[tuple[Any, Any]] = []
        for item in self.signals:
            if isinstance(item, Mapping):
                pairs += item.items()
                continue
            text = item if isinstance(item, str) else ""
            name, _, source = text.partition("=")
            if not (name and source) or "#" in name:
                option = as_typed("--signal")
                raise InputError(
                    f"Each of {option} needs a name: NAME=SOURCE, or in Python a dict."
                )
            pairs.append((name.strip(), source))
        named = {str(name): source for name, source in pairs}
        if len(named) < len(pairs) or "" in named:
            raise InputError(f"Each of {as_typed('--signal')} needs a name of its own.")
        return named

    @property
    def slot_family(self) -> SlotFamily:
        """The family that `slots` names, once its default has been settled."""
        return slot_family(self.slots)

    @property
    def drifts(self) -> bool:
        """Whether the groups' shares of the money are left to drift."""
        return isinstance(self.group_weights, str) and self.group_weights == "drift"

    @property
    def wants_sectors(self) -> bool:
        """Whether the tasks may be the source's sectors."""
        return self.tasks is None or (isinstance(self.tasks, str) and self.tasks == "sectors")


class StrategyKeywords(TypedDict, total=False):
    """The same options, as editors and type checkers see them."""

    tasks: Any
    slots: str | None
    learn_from: Any
    add_slot: Any
    graph: Any
    cash: bool
    signals: Any
    signal_speed: float
    group_weights: Any
    market_values: Any
    weights_dated: str
