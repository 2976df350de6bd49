"""The panel of a bundled or downloaded source, which knows more about itself than a file does."""

from dataclasses import dataclass

from mtportfolio.data_sources.panel import Panel


@dataclass(frozen=True)
class NamedPanel(Panel):
    """A panel with defaults for the market that is made of it.

    Attributes:
        slots: The value of `--slots` that its groups are lined up for.
        calendar: The exchange_calendars code of the one exchange of all its assets.
    """

    slots: str | None = None
    calendar: str | None = None


def common_calendar(panels: list[Panel]) -> str | None:
    """The calendar of all these panels, if they have the same."""
    codes = {panel.calendar if isinstance(panel, NamedPanel) else None for panel in panels}
    return codes.pop() if len(codes) == 1 else None


def own_slots(panels: list[Panel]) -> str | None:
    """The slots of a source that is used alone."""
    return panels[0].slots if len(panels) == 1 and isinstance(panels[0], NamedPanel) else None
