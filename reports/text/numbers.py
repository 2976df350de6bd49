"""How figures are written, in the terminal and on pages. A missing figure is a dash."""

import math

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


def points(value: Number) -> str:
    """An annual log growth in points, with its sign."""
    return _written(None if value is None else 100 * value, "+,.1f")


def fixed(value: Number, digits: int = 2) -> str:
    """A plain number."""
    return _written(value, f",.{digits}f")


def whole(value: Number) -> str:
    """A count, or a rank."""
    return fixed(value, 0)


def interval(low: Number, high: Number) -> str:
    """The ends of an interval of annual log growth, in points."""
    return "-" if low is None else f"{points(low)} to {points(high)}"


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
