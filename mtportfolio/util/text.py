"""Users' text, kept as text wherever it is shown."""

import re

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def for_spreadsheet(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def for_terminal(text: str) -> str:
    """Control characters, which a terminal would obey, are spelled out."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
