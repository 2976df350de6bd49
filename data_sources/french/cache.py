"""Downloaded data sets on disk: a file for each, only ever replaced whole."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from mtportfolio.util.disk import cache_root, replacing

FORMAT = 1


@dataclass(frozen=True)
class DataSet:
    """The first table of one release of a data set.

    Attributes:
        percent: Returns in percent, by date and portfolio, with NaN where there is none.
        fetched: When it was downloaded.
    """

    percent: pd.DataFrame
    fetched: pd.Timestamp


def folder() -> Path:
    """Where data sets are cached."""
    return cache_root() / "french" / f"v{FORMAT}"


def _path(name: str) -> Path:
    return folder() / f"french-{name.lower()}.parquet"


def load_data_set(name: str) -> DataSet | None:
    """The cached data set, or None if there is none or it is damaged."""
    try:
        content = pa.BufferReader(_path(name).read_bytes())
        percent = pd.read_parquet(content, page_checksum_verification=True)
        return DataSet(percent, pd.Timestamp(percent.attrs.pop("fetched")))
    except (OSError, ValueError, KeyError, pa.ArrowException):
        return None


def save_data_set(name: str, data_set: DataSet) -> None:
    """Replace the cached data set."""
    percent = data_set.percent.copy()
    percent.attrs = {"fetched": data_set.fetched.isoformat()}
    with replacing(_path(name)) as draft:
        percent.to_parquet(draft, write_page_checksum=True)
