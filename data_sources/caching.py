"""What the sources that are downloaded and cached have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from mtportfolio.errors import InputError
from mtportfolio.notices import notify

OLD_CACHE = "old-cache"  # The code of the notice that cached prices lack volume


class DownloadError(InputError):
    """A server could not be reached, or did not send what was asked for."""


def notify_cached(
    what: str,
    *,
    fetched: pd.Timestamp,
    now: pd.Timestamp,
    stale_after: pd.Timestamp | None,
    failure: str,
) -> None:
    """Say how old cached data is.

    `stale_after` is its last date, if later days are missing. `failure` is why they could not be
    downloaded, if that was tried.
    """
    days = (now - fetched).days
    age = {0: "less than a day", 1: "1 day"}.get(days, f"{days} days")
    text = f"{what} come from the cache, downloaded on {fetched:%Y-%m-%d}, {age} ago."
    if failure:
        text = f"{failure}, so {text}"
    if stale_after is None:
        notify("cached", "info", text)
    else:
        notify("stale-cache", "caution", f"{text} They stop at {stale_after:%Y-%m-%d}.")


@contextmanager
def writing_cache(folder: Path) -> Iterator[None]:
    """Let a failure to write to the cache give a notice, and not end the run."""
    try:
        yield
    except OSError:
        text = f"Nothing can be cached in {folder}. Point MTPORTFOLIO_CACHE elsewhere."
        notify("no-cache", "info", text)
