"""Phrases that the terminal and the pages share."""

from mtportfolio.storage.data import Summary


def lag(options: Summary) -> str:
    """The lag, which is idealised if there is none."""
    return f"{options['lag']}" + (" (idealised)" if options["lag"] == 0 else "")


def schedule(options: Summary) -> str:
    """When the accounts trade."""
    when = options["rebalance"]
    if when in ("every", 1):
        return "every period"
    return when if isinstance(when, str) else f"every {when} periods"


def luck(p_value: float | None) -> str:
    """What Hansen's test says of the field. It favours a steady lead over a large one."""
    if p_value is None:
        return "No test of luck applies."
    shown = "< 0.001" if p_value < 0.001 else f"= {p_value:.3f}"
    verdict = "no lead is more than luck could explain"
    if p_value < 0.05:
        verdict = "some lead, though maybe not the largest, is hard to put down to luck"
    return f"Allowing for all the strategies tried, {verdict} (SPA test, p {shown})."
