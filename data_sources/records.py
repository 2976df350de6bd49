"""The small tables that go with a market: groups, edges, holdings and weights."""

from os import PathLike

import pandas as pd

from mtportfolio._options import Reading


def read_groups(path: str | PathLike[str]) -> dict[str, list[str]]:
    """Each group's assets, in the order of the rows."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    return {str(g): list(rows["asset"]) for g, rows in table.groupby("group", sort=False)}


def read_edges(path: str | PathLike[str]) -> list[tuple[str, str, float]]:
    """The edges between tasks, with their weights."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    return [(row["a"], row["b"], float(row.get("weight", 1))) for _, row in table.iterrows()]


def read_holdings(path: str | PathLike[str], reading: Reading) -> pd.Series:
    """The shares of each asset, and the amount of cash under "cash"."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    return pd.Series({"cash": 0.0, **dict(table.to_numpy()[:, :2])}).astype(float)


def read_weights(path: str | PathLike[str], reading: Reading) -> pd.DataFrame:
    """Portfolio weights, a row for each date or period."""
    return pd.read_csv(path, index_col=0, parse_dates=True).sort_index()
