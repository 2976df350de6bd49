"""The errors that users can put right."""

from collections.abc import Iterable
from difflib import get_close_matches

_MAX_NAMES = 40


class InputError(ValueError):
    """Bad input. The message names the cause, the place and the remedy."""


class StrategyError(InputError):
    """A strategy raised an exception or gave weights that cannot be held."""


def listing(names: Iterable[object], most: int = _MAX_NAMES) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def unknown(kind: str, name: object, choices: Iterable[str], where: str = "") -> InputError:
    """The error for a name that is not among the valid choices."""
    valid = list(choices)
    folded = {str(choice).casefold(): choice for choice in valid}
    close = get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean {folded[close[0]]!r}?" if close else ""
    place = f" {where}" if where else ""
    remedy = f"Choose from: {listing(valid)}." if valid else "There are none to choose from."
    return InputError(f"Unknown {kind} {name!r}{place}.{hint} {remedy}")
