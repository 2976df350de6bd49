"""Reading and checking a mandate's fees, limits, shares of money and membership."""

from collections.abc import Collection
from numbers import Real
from typing import Any

import pandas as pd

from mtportfolio.data_sources.files import forms
from mtportfolio.data_sources.load import side_reading
from mtportfolio.errors import InputError, as_typed, unknown
from mtportfolio.market.clock import Clock
from mtportfolio.market.market import Market
from mtportfolio.market.tasks import Tasks
from mtportfolio.options import MAX_FEE_BPS, OPTIONS, TradingOptions, check_number
from mtportfolio.options.costs import MAX_BORROW_FEE
from mtportfolio.prepare.membership import read_spells
from mtportfolio.prepare.names import matched, require_all, say_unused
from mtportfolio.view.rules import Rules

_SLACK = 1e-9
_ROUNDED_SUM = 0.011  # Three weights of 33% are whole.
_SMALLEST_FEE = 0.02  # In basis points. A table whose fees are all below it holds fractions.


def _within(values: pd.Series, flag: str, what: str, high: float) -> dict[str, float]:
    """The numbers that are filled in, each from 0 to `high`."""
    unit = " (0.05 is 5%)" if high == 1 else ""
    for name, value in values.dropna().items():
        check_number(f"The {what} of {name} in {flag}{unit}", value, 0, high)
    return {str(name): float(value) for name, value in values.dropna().items()}


def _only(values: dict[str, float], names: Collection[str]) -> dict[str, float]:
    return {name: values[name] for name in names if name in values}


def _fees(given: Any, market: Market) -> dict[str, float]:
    from mtportfolio.data_sources.files.keyed import read_keyed

    flag = as_typed("--asset-fees")
    table = read_keyed(given, forms.FEES, flag, side_reading(market))
    fees = _within(table["fee_bps"], flag, "fee", MAX_FEE_BPS)
    picked = market.origin.get("assets")
    lacking, strangers = matched(table.index, market.assets, flag)
    if lacking and strangers and not picked:  # One may be a misspelling of the other.
        raise unknown("asset", strangers[0], lacking, f"in {flag}")
    if 0 < max(fees.values(), default=0) < _SMALLEST_FEE:
        raise InputError(
            f"The largest fee in {flag} is {max(fees.values()):g}, which looks like a fraction. "
            "Give basis points: 10 is 0.1%."
        )
    say_unused(strangers, flag)
    return _only(fees, market.assets)


def _borrow_fees(given: Any, market: Market) -> dict[str, float]:
    """Every asset needs one, since those that a lender leaves out are the hardest to borrow."""
    from mtportfolio.data_sources.files.keyed import read_keyed

    flag = as_typed("--borrow-fee")
    table = read_keyed(given, forms.BORROW_FEES, flag, side_reading(market))
    fees = _within(table["rate"], f"{flag} (0.005 is 0.5% a year)", "rate", MAX_BORROW_FEE)
    require_all(fees, market.assets, flag)
    return _only(fees, market.assets)


def _caps(given: Any, market: Market) -> dict[str, float]:
    flag = as_typed("--max-weight")
    if isinstance(given, Real):
        check_number(f"{flag} (0.05 is 5%)", given, 0, 1)
        return dict.fromkeys(market.assets, float(given))
    from mtportfolio.data_sources.files.keyed import read_keyed

    table = read_keyed(given, forms.ASSET_LIMITS, flag, side_reading(market))
    require_all(table.index, market.assets, flag)
    return _only(_within(table["max"], flag, "maximum", 1), market.assets)


def _group_table(
    given: Any, form: forms.Form, flag: str, market: Market, tasks: Tasks
) -> pd.DataFrame:
    from mtportfolio.data_sources.files.keyed import read_keyed

    table = read_keyed(given, form, flag, side_reading(market))
    strangers = table.index.difference(list(tasks.groups))
    if len(strangers):
        raise unknown("group", strangers[0], tasks.groups, f"in {flag}")
    return table


def _group_bounds(
    trading: TradingOptions, market: Market, tasks: Tasks
) -> tuple[dict[str, float], dict[str, float]]:
    floors: dict[str, float] = {}
    ceilings: dict[str, float] = {}
    if trading.group_limits is not None:
        flag = as_typed("--group-limits")
        table = _group_table(trading.group_limits, forms.GROUP_LIMITS, flag, market, tasks)
        floors = _within(table["min"], flag, "minimum", 1)
        ceilings = _within(table["max"], flag, "maximum", 1)
    most = trading.max_group_weight
    if most is not None:
        ceilings = {name: min(most, ceilings.get(name, 1)) for name in tasks.groups}
    return floors, ceilings


def _group_shares(given: Any, market: Market, tasks: Tasks) -> dict[str, float] | None:
    flag = as_typed("--group-weights")
    if isinstance(given, str) and given in OPTIONS["group_weights"].words:
        return None
    if isinstance(given, str) and given.isalpha():
        raise unknown("value", given, [*OPTIONS["group_weights"].words, "a file"], f"for {flag}")
    table = _group_table(given, forms.GROUP_WEIGHTS, flag, market, tasks)
    shares = _within(table["weight"], flag, "weight", 1)
    require_all(shares, tasks.groups, flag, "group")
    total = sum(shares.values())
    if abs(total - 1) > _ROUNDED_SUM:
        raise InputError(f"The weights in {flag} sum to {total:.4g}. They must sum to 1.")
    return shares


def _refuse_impossible(rules: Rules, tasks: Tasks, assets: list[str], cash: bool) -> None:
    groups = {"all": assets} if tasks.turns else tasks.groups
    room = 0.0
    for name, members in groups.items():
        most = min(sum(rules.caps.get(a, 1) for a in members), rules.ceilings.get(name, 1))
        least = rules.floors.get(name, 0)
        if least > most + _SLACK:
            raise InputError(
                f"{name} must have at least {least:.4g} of the portfolio, but its own maximum and "
                f"those of its assets allow {most:.4g}. Change one of those limits."
            )
        room += most
    required = sum(rules.floors.values())
    if required > 1 + _SLACK:
        option = as_typed("--group-limits")
        raise InputError(f"The minimums in {option} sum to {required:.4g}. Lower them to 1.")
    if room < 1 - _SLACK and not cash:
        raise InputError(
            f"The limits let only {room:.4g} of the portfolio be invested. Raise them, or give "
            f"{as_typed('--cash', True)} to hold the rest in cash."
        )


def read_rules(trading: TradingOptions, market: Market, clock: Clock, tasks: Tasks) -> Rules:
    """The rules that the options state. Limits that no portfolio can meet are refused."""
    by_group = trading.group_limits is not None or trading.max_group_weight is not None
    if tasks.turns and (by_group or not trading.drifts):
        raise InputError(
            f"With {as_typed('--tasks', tasks.turns)} there are no groups of assets to limit or to "
            "share money among. Use other tasks."
        )
    fees = trading.asset_fees
    lenders = None if isinstance(trading.borrow_fee, float) else trading.borrow_fee
    cap = trading.max_weight
    members = trading.membership
    floors, ceilings = _group_bounds(trading, market, tasks)
    shares = _group_shares(trading.group_weights, market, tasks)
    tables = {
        "fees": fees,
        "borrow_fees": lenders,
        "caps": None if isinstance(cap, Real) else cap,
        "floors": trading.group_limits,
        "ceilings": trading.group_limits,
        "group_shares": shares,
        "spells": members,
    }
    rules = Rules(
        fees=None if fees is None else _fees(fees, market),
        borrow_fees=None if lenders is None else _borrow_fees(lenders, market),
        caps={} if cap is None else _caps(cap, market),
        floors=floors,
        ceilings=ceilings,
        group_shares=shares,
        spells=None if members is None else read_spells(members, market, clock),
        tabulated=tuple(name for name, table in tables.items() if table is not None),
    )
    if rules.caps or rules.floors or rules.ceilings:
        may_hold_cash = trading.cash or trading.max_leverage is not None
        _refuse_impossible(rules, tasks, market.assets, may_hold_cash)
    return rules
