"""Time and memory of loading large files of random walks, each in a new process. Unix only."""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from processes import call_in_child, usage_of
from scale import prices
from tables import write_table

DAYS = 7_500
SOURCES = {
    "wide.parquet": ("Wide Parquet", 5_000),
    "wide.csv": ("Wide CSV, four decimals", 5_000),
    "long.csv": ("Long CSV", 1_000),
    "folder": ("Folder of CSV files", 100),
    "wide.xlsx": ("xlsx", 40),
}


def write(path: Path, assets: int) -> None:
    table = prices(DAYS, assets).round(4)
    match path.name:
        case "wide.parquet":
            table.to_parquet(path)
        case "wide.csv":
            table.to_csv(path)
        case "long.csv":
            table.rename_axis(columns="ticker").stack().rename("close").to_csv(path)
        case "folder":
            path.mkdir()
            for name, column in table.items():
                column.rename("Adj Close").to_csv(path / f"{name}.csv")
        case _:
            table.to_excel(path)


def main() -> None:
    rows = []
    for name, (about, assets) in SOURCES.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            call_in_child(write, folder / name, assets)
            size = sum(file.stat().st_size for file in folder.rglob("*")) / 2**20
            code = f"import mtportfolio; mtportfolio.load({name!r})"
            used = min(usage_of(sys.executable, "-c", code, folder=folder) for _ in range(2))
        figures = f"{size:,.0f} MB", f"{used.seconds:.1f} s", f"{used.megabytes:,.0f} MB"
        rows.append([about, f"{assets:,}", *figures])
    columns = ["Source", "Assets", "Size", "Time", "Peak memory"]
    write_table("reading", pd.DataFrame(rows, columns=columns))


if __name__ == "__main__":
    main()
