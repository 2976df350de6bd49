"""Writing a benchmark's results into the manual."""

import re
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parent.parent
_FIGURE = re.compile(r"[-+−]?\d")


def figure(value: float, form: str = ".1f") -> str:
    """A number as the manual prints it: with a true minus sign, and none on zero."""
    return format(value, f"z{form}").replace("-", "−")


def markdown(frame: pd.DataFrame) -> str:
    """A table of the frame's columns, with those that hold figures aligned right."""
    cells = frame.astype(str)
    rule = ["---:" if cells[name].str.match(_FIGURE).all() else "---" for name in cells]
    rows = [list(map(str, cells.columns)), rule, *cells.to_numpy().tolist()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def write_table(name: str, frame: pd.DataFrame, caption: str = "") -> None:
    """Print a table, and put it between `<!-- table: name -->` and `<!-- end -->` in the manual.

    The frame's index is left out.
    """
    table = "\n\n".join(filter(None, [markdown(frame), caption]))
    print(table, end="\n\n", flush=True)
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        before, start, rest = page.read_text(encoding="utf-8").partition(f"<!-- table: {name} -->")
        _, end, after = rest.partition("<!-- end -->")
        if end:
            page.write_text(f"{before}{start}\n{table}\n{end}{after}", encoding="utf-8")
            return
    raise SystemExit(f"The manual has no place for the table {name}.")
