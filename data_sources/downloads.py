"""What the sources that are downloaded and cached have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from mtportfolio.errors import InputError
from mtportfolio.notices import Notice

OLD_CACHE = "old-cache"  # The code of the notice that cached prices lack volume
REPAIRED = "repaired"  # And of the one that says what --repair did


class DownloadError(InputError):
    """A server could not be reached, or did not send what was asked for."""


def cache_notice(
    what: str,
    fetched: pd.Timestamp,
    now: pd.Timestamp,
    stop: pd.Timestamp | None,
    failure: str = "",
) -> Notice:
    """The age of cached data. `stop` is its last date if it is stale, and `failure` says why."""
    days = (now - fetched).days
    age = {0: "less than a day", 1: "1 day"}.get(days, f"{days} days")
    text = f"{what} come from the cache, downloaded on {fetched:%Y-%m-%d}, {age} ago."
    text = f"{failure}, so {text}" if failure else text
    if stop is None:
        return Notice("cached", "info", text)
    return Notice("stale-cache", "caution", f"{text} They stop at {stop:%Y-%m-%d}.")


@contextmanager
def caching(folder: Path, notices: list[Notice]) -> Iterator[None]:
    """Let a failure to write to the cache add a notice, and not end the run."""
    try:
        yield
    except OSError:
        text = f"Nothing can be cached in {folder}. Point MTPORTFOLIO_CACHE elsewhere."
        notices.append(Notice("no-cache", "info", text))
