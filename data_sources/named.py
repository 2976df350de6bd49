"""The panel of a bundled or downloaded source, which knows more about itself than a file does."""

from dataclasses import dataclass

from mtportfolio.data_sources.panel import Panel
from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.notices import notify, pass_on

YAHOO = "Yahoo"  # The place of a panel of Yahoo's prices


@dataclass(frozen=True)
class NamedPanel(Panel):
    """A panel with defaults for the market that is made of it.

    Attributes:
        slots: The value of the option `slots` that its groups are lined up for.
        calendar: The exchange_calendars code of the one exchange of all its assets.
        yields: The columns that hold yields, which are no prices.
        price_indices: The columns that are indices without dividends.
        without_dividends: The columns whose dividends were paid, but are not known.
    """

    slots: str | None = None
    calendar: str | None = None
    yields: tuple[str, ...] = ()
    price_indices: tuple[str, ...] = ()
    without_dividends: tuple[str, ...] = ()


def common_calendar(panels: list[Panel]) -> str | None:
    """The calendar of all these panels, if they have the same."""
    named = _named(panels)
    codes = {panel.calendar for panel in named}
    if len(named) == len(panels) and len(codes) == 1:
        return codes.pop()
    return None


def own_slots(panels: list[Panel]) -> str | None:
    """The slots of a source that is used alone."""
    if len(panels) == 1 and isinstance(panels[0], NamedPanel):
        return panels[0].slots
    return None


def notify_survivorship(panels: list[Panel]) -> None:
    """Say if any source lacks the assets that failed, or if none does."""
    said = [panel.survivorship for panel in panels if panel.survivorship]
    biased = [notice for notice in said if notice.severity == "serious"]
    if biased:
        pass_on(dict.fromkeys(biased))
    elif len(said) == len(panels):
        pass_on(dict.fromkeys(said))


def notify_not_repaired(panels: list[Panel]) -> None:
    """Say which panels the option `repair` left alone."""
    others = [panel.place for panel in panels if panel.place != YAHOO]
    if others:
        places = listing(others, 3)
        text = f"Only downloads from Yahoo are repaired. The numbers in {places} are as written."
        notify("not-repaired", "caution", text)


def refuse_yields(panels: list[Panel]) -> None:
    """Refuse yields where prices are needed."""
    yields = [name for panel in _named(panels) for name in panel.yields]
    if yields:
        raise InputError(
            f"Yahoo quotes a yield for {listing(yields)}, which is no price and cannot be held. "
            f"Give {as_typed('--risk-free', f'yahoo:{yields[0]}')} for cash to earn it, or name a "
            "fund of such bonds."
        )


def notify_price_indices(panels: list[Panel]) -> None:
    """Say which of the assets are indices without dividends."""
    names = [name for one in _named(panels) for name in one.price_indices if name in one.values]
    if names:
        text = (
            "These indices probably leave out dividends, so they earn less than a fund that "
            f"tracks them: {listing(names, 10)}."
        )
        notify("price-index", "serious", text)


def dividends_refusal(panels: list[Panel]) -> str | None:
    """Why no run may use these panels, if some asset's dividends are not known."""
    names = [name for one in _named(panels) for name in one.without_dividends if name in one.values]
    if not names:
        return None
    return (
        f"The cache holds {listing(names, 10)} without the dividends that were paid, so the "
        f"returns would be too low. Give {as_typed('--refresh', True)} to download them, or "
        f"{as_typed('--accept-yahoo', True)} to go without."
    )


def _named(panels: list[Panel]) -> list[NamedPanel]:
    return [panel for panel in panels if isinstance(panel, NamedPanel)]
