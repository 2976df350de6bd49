"""Notices: what a run assumed, dropped or doubts, each with a code and a severity.

They have one route. Code that has something to say calls `notify`. Code that makes a market, a
scenario or a result does its work inside `collecting`, and keeps the notices on what it makes.
"""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, Self

# A serious notice means that the figures may be wrong or flattering, and always heads a report.
# A caution changed the result. The rest only say how the input was understood.
Severity = Literal["serious", "caution", "info"]
SURVIVORSHIP = "survivorship"  # The code of any notice that says whether failed assets are missing
SIGNAL_LOOK_AHEAD, TABLE_LOOK_AHEAD = "signal-look-ahead", "table-look-ahead"


class Notice(str):
    """A notice is its own text, with a code and a severity."""

    code: str
    severity: Severity

    def __new__(cls, code: str, severity: Severity, text: str) -> Self:
        notice = super().__new__(cls, text)
        notice.code, notice.severity = code, severity
        return notice

    def __reduce__(self) -> tuple[Any, ...]:
        return Notice, (self.code, self.severity, str(self))

    def reworded(self, text: str) -> "Notice":
        """The same kind of notice with another text."""
        return Notice(self.code, self.severity, text)


class DataWarning(UserWarning):
    """The data has a fault that may make the figures wrong. `notice` is the notice that says so.

    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", DataWarning)  # Stop at the first fault.
    """

    def __init__(self, notice: Notice) -> None:
        super().__init__(notice)
        self.notice = notice


_collected: ContextVar[list[Notice]] = ContextVar("notices")


@contextmanager
def collecting() -> Iterator[list[Notice]]:
    """Gather the notices that this thread gives inside the block, and keep them from outer ones."""
    notices: list[Notice] = []
    token = _collected.set(notices)
    try:
        yield notices
    finally:
        _collected.reset(token)


def notify(code: str, severity: Severity, text: str) -> None:
    """Give a notice to the innermost block that is `collecting`."""
    pass_on([Notice(code, severity, text)])


def pass_on(notices: Iterable[Notice]) -> None:
    """Give notices that were collected earlier. With nobody collecting, they become warnings."""
    collected = _collected.get(None)
    for notice in notices:
        if collected is None:
            warnings.warn(DataWarning(notice), stacklevel=2)
        else:
            collected.append(notice)


def notice_keys(notices: Iterable[str]) -> dict[str, Any]:
    """The keys `notices` and `notice_details` of a summary. Plain text counts as a caution."""
    typed = [
        one if isinstance(one, Notice) else Notice("other", "caution", one)
        for one in dict.fromkeys(notices)
    ]
    details = [{"code": one.code, "severity": one.severity, "text": str(one)} for one in typed]
    return {"notices": list(map(str, typed)), "notice_details": details}


def notices_in(summary: Mapping[str, Any]) -> list[Notice]:
    """The notices of a summary."""
    return [Notice(one["code"], one["severity"], one["text"]) for one in summary["notice_details"]]
