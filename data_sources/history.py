"""The shipped evidence of French's 49 industries, by year. `sets/NOTICE` credits the returns."""

from pathlib import Path

import pandas as pd

HISTORY = "history"  # Its name as a source to learn from
HISTORY_FILE = Path(__file__).parent / "sets" / "history.csv"
HISTORY_FEE_BPS = 10.0
HISTORY_LAG = 1  # Month


def read_history() -> pd.DataFrame:
    """A row for each year, with its `months`, its `squares` and each market slot's gradient."""
    return pd.read_csv(HISTORY_FILE, comment="#", index_col="year")
