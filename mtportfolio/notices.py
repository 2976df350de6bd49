"""Notices: what a run assumed, dropped or doubts, each with a code and a severity."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

# A serious notice means that the figures may be wrong or flattering, and always heads a report.
# A caution changed the result. The rest only say how the input was understood.
Severity = Literal["serious", "caution", "info"]
SURVIVORSHIP = "survivorship"  # The code of any notice that says whether failed assets are missing
SIGNAL_LOOK_AHEAD, TABLE_LOOK_AHEAD = "signal-look-ahead", "table-look-ahead"


class Notice(str):
    """A notice is its own text, so users can treat it as the string that it was in release 0.1."""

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
