"""Bringing what an earlier release stored up to today's format."""

from mtportfolio.storage.data import Summary


def upgraded(summary: Summary) -> Summary:
    """A saved summary, in today's format."""
    return summary
