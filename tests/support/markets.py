"""Small markets for tests, and a way to run commands."""

import numpy as np
import pandas as pd
from click.testing import CliRunner

import mtportfolio
from mtportfolio.cli import main
from mtportfolio.strategies.registry import shipped

# Those that need no weights and no side table
EVERY = [name for name, strategy in shipped().items() if strategy.applies is None]
HONEST = [name for name in EVERY if name not in ("bcrp", "best-asset")]
GROUPS = {"x": ["A", "B", "C"], "y": ["D", "E", "F"], "z": ["G", "H", "I"]}


def prices(periods=80, assets=9, seed=0, volatility=0.03):
    """A seeded random walk on business days, with assets A, B, ..."""
    steps = np.random.default_rng(seed).normal(0, volatility, (periods + 1, assets))
    names = [chr(ord("A") + j) if assets <= 26 else f"S{j:03d}" for j in range(assets)]
    days = pd.bdate_range("2021-01-04", periods=periods + 1, name="date")
    return pd.DataFrame(50 * np.exp(steps.cumsum(axis=0)), days, names)


def volumes(table, seed=1):
    """About a million traded a day, wherever there is a price."""
    amounts = 1e6 * np.random.default_rng(seed).lognormal(0, 0.5, table.shape)
    return pd.DataFrame(amounts, table.index, table.columns).where(table.notna())


def gapped(periods=80, seed=0):
    """A late listing, a halt, a delisting, a new listing, and a group that goes missing twice."""
    table = prices(periods, seed=seed)
    table.iloc[:12, 0] = np.nan
    table.iloc[20:23, 1] = np.nan
    table.iloc[30:, 3] = np.nan
    table.iloc[25:45, 4] = np.nan
    table.iloc[15:18, 6:] = np.nan
    table.iloc[50:65, 6:] = np.nan
    return table


def dated(columns, start="2024-01-01"):
    """Prices from a dict of lists, on business days."""
    table = pd.DataFrame(columns, dtype=float)
    return table.set_axis(pd.bdate_range(start, periods=len(table)))


def final(source, strategy, **options):
    return mtportfolio.backtest(source, strategy, **options).metrics["final_wealth"].iloc[0]


def cli(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


def said(result, code):
    """The text of a result's notices with this code, which is empty if it has none."""
    return " ".join(notice for notice in result.notices if notice.code == code)


def periods_of(result, label=None):
    """A strategy's growth, turnover and cost in each period."""
    tables = result._run_tables
    return tables[label or next(iter(tables))].periods
