"""The form AMOUNT/SCHEDULE, in which `flows` names a regular deposit or withdrawal."""

import math
import re
from typing import NamedTuple

from mtportfolio.errors import InputError, as_typed
from mtportfolio.options.costs import MAX_AUM
from mtportfolio.options.declare import check_number, items_of
from mtportfolio.options.timing import checked_schedule

MAX_YEARS = 1000
_REGULAR = re.compile(
    r"\s*(?P<amount>[-+]?\.?\d[\d.,_eE+]*)\s*(?P<percent>%?)\s*"
    r"(?:/\s*(?P<schedule>\w*)\s*(?:,(?P<bounds>.*))?)?"
)


class RegularFlow(NamedTuple):
    """A payment that recurs. It is negative for a withdrawal.

    Attributes:
        amount: Money, or a fraction of the balance if it `is_share`.
        since, until: The years from the opening between which it is paid.
    """

    amount: float
    schedule: str | int
    is_share: bool = False
    since: float = 0.0
    until: float = math.inf


def _parts(given: object) -> re.Match[str] | None:
    return _REGULAR.fullmatch(str(given)) if isinstance(given, int | float | str) else None


def is_regular(given: object) -> bool:
    """Whether an item of `flows` is meant as an amount and a schedule, and not as a table."""
    return _parts(given) is not None


def regular_flow(given: object) -> RegularFlow:
    """The flow that an item such as 500/monthly or -4%/yearly,from=20 names."""
    parts = _parts(given)
    assert parts is not None
    option = as_typed("--flows")
    if not parts["schedule"]:
        example = as_typed("--flows", f"{parts['amount']}{parts['percent']}/monthly")
        raise InputError(f"{option} must say how often the amount is paid, as in {example}.")
    amount = _number(parts["amount"], "The amount", "1500 or -99.5")
    if parts["percent"]:
        check_number(f"A percentage in {option}", amount, -100, 100)
        amount /= 100
    check_number(f"The amount in {option}", amount, -MAX_AUM, MAX_AUM)
    schedule = checked_schedule(parts["schedule"], "--flows")
    return RegularFlow(amount, schedule, bool(parts["percent"]), *_bounds(parts["bounds"] or ""))


def _number(text: str, what: str, example: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(
            f"{what} in {as_typed('--flows')} must be a plain number, such as {example}, not "
            f"{text!r}."
        ) from None


def _bounds(text: str) -> tuple[float, float]:
    """The years after `from=` and `until=`."""
    option = as_typed("--flows")
    years: dict[str, float] = {}
    for item in filter(str.strip, text.split(",")):
        key, _, value = (part.strip() for part in item.partition("="))
        if key not in ("from", "until") or key in years:
            raise InputError(
                f"After its schedule, {option} takes from=YEARS and until=YEARS, once each, and "
                f"not {item!r}. For another payment, give {option} again."
            )
        years[key] = _number(value, f"The years from the opening after {key}=", "20")
        check_number(f"{key}= in {option} (years from the opening)", years[key], 0, MAX_YEARS)
    since = years.get("from", 0.0)
    until = years.get("until", math.inf)
    if since >= until:
        raise InputError(f"In {option}, until={until:g} must be later than from={since:g}.")
    return since, until


def pays_shares(given: object) -> bool:
    """Whether a value of `flows` has a payment that is a share of the balance."""
    return any(regular_flow(item).is_share for item in items_of(given) if is_regular(item))
