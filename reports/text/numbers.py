"""How figures are written, in the terminal and on pages. A missing figure is a dash."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

Number = float | None


def _written(value: Number, form: str) -> str:
    if value is None or math.isnan(value):
        return "-"
    text = format(value, ".2e" if abs(value) >= 1e12 else form)
    return text.lstrip("+-") if not text.strip("+-0.%") else text


def wealth(value: Number) -> str:
    """A multiple of the stake, to four figures or so."""
    size = abs(value or 0)
    form = (
        ".2e"
        if size >= 1e6 or 0 < size < 5e-4
        else ",.0f"
        if size >= 1e3
        else ".2f"
        if size >= 10
        else ".3f"
    )
    return _written(value, form)


def percent(value: Number) -> str:
    """A fraction in percent."""
    return _written(value, ",.1%")


def points(value: Number, digits: int = 1) -> str:
    """An annual log growth in points, with its sign."""
    return _written(None if value is None else 100 * value, f"+,.{digits}f")


def fixed(value: Number, digits: int = 2) -> str:
    """A plain number."""
    return _written(value, f",.{digits}f")


def whole(value: Number) -> str:
    """A count, or a rank."""
    return fixed(value, 0)


def _interval_end(end: float) -> str:
    """An end near zero gets more digits, as its sign says whether the interval includes zero."""
    return points(end, next((digits for digits in (1, 2, 3, 4) if round(100 * end, digits)), 1))


def interval(low: Number, high: Number) -> str:
    """The ends of an interval of annual log growth, in points."""
    if low is None or high is None:
        return "-"
    return f"{_interval_end(low)} to {_interval_end(high)}"


def chance(value: Number) -> str:
    """A probability, which is never rounded to a certainty."""
    if value is None or math.isnan(value) or 0.005 <= value < 0.995:
        return fixed(value)
    return "> 0.99" if value > 0.5 else "< 0.01"


def money(value: Number) -> str:
    """The size of a fund, to three figures."""
    if value is None:
        return "-"
    value = float(f"{value:.3g}")
    for size, word in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if value >= size:
            return f"{value / size:,g} {word}"
    return f"{value:,g}"


def amount(value: Number) -> str:
    """A sum of money, or a price."""
    return fixed(value, 2 if value is None or not 0 < abs(value) < 0.1 else 4)


def from_log(log: float, value: Number = None) -> str:
    """Wealth from its logarithm, even beyond the range of a float. `value` is it, if known."""
    if abs(log) < 700:
        return wealth(math.exp(log) if value is None else value)
    power, rest = divmod(round(log / math.log(10), 3), 1)
    return f"{10**rest:.2f}e{power:+.0f}"


def counted(count: int, one: str, many: str = "") -> str:
    """A count with its noun."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def marked(label: str, hindsight: bool) -> str:
    """A strategy's label, which says so if it uses hindsight."""
    return label.removesuffix(" (hindsight)") + " (hindsight)" if hindsight else label


def shortened(text: str, most: int) -> str:
    """Text that fits a cell of a table."""
    return text if len(text) <= most else text[: most - 1] + "…"


def numbered(names: Sequence[str]) -> list[str]:
    """Names that repeat get their place in the list."""
    while repeated := {name for name, count in Counter(names).items() if count > 1}:
        names = [f"{name} #{k}" if name in repeated else name for k, name in enumerate(names, 1)]
    return list(names)


def _shared_start(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def abbreviated(names: Sequence[str], most: int) -> list[str]:
    """Names of about `most` letters that stay unlike, as each shows where it first differs."""
    unlike = list(dict.fromkeys(names))

    def cut(name: str) -> str:
        if len(name) <= most:
            return name
        same = max((_shared_start(name, one) for one in unlike if one != name), default=0)
        if same < most - 4:
            return shortened(name, most)
        head = most // 3
        room = most - head - 1
        start = min(max(name.rfind(" ", 0, same) + 1, same - room // 2), len(name) - room)
        return f"{name[:head]}…{shortened(name[start:], room)}"

    short = dict(zip(unlike, numbered(list(map(cut, unlike))), strict=True))
    return [short[name] for name in names]
