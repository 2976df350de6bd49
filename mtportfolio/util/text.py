"""Users' text, kept as text wherever it is shown."""

import re
import unicodedata

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_GREEK = re.compile(r"GREEK \w+ LETTER (\w+)")


def for_spreadsheet(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str) and _FORMULA.match(value):
        return f"'{value}"
    return value


def for_terminal(text: str) -> str:
    """Control characters, which a terminal would obey, are spelled out."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def spelled_out(error: UnicodeError) -> tuple[str, int]:
    """A codec's error handler: a Greek letter becomes its name, and any other an escape."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    resume_at = error.start + 1
    greek = _GREEK.fullmatch(unicodedata.name(character, ""))
    if greek is None:
        return character.encode("ascii", "backslashreplace").decode(), resume_at
    name = greek[1].replace("LAMDA", "LAMBDA").lower()  # Unicode has its own spelling.
    if character.isupper():
        name = name.title()
    return name, resume_at
