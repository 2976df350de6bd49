"""Taking Polars' frames without depending on Polars."""

from typing import Any


def from_polars(given: Any) -> Any:
    """A Polars frame or series as its pandas equivalent. Anything else stays as it is."""
    if not type(given).__module__.startswith("polars."):
        return given
    if hasattr(given, "collect"):
        given = given.collect()
    return given.to_pandas() if hasattr(given, "to_pandas") else given
