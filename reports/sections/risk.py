"""What the risk was: drawdowns, rolling figures, and returns by year and month."""

import calendar
from collections.abc import Sequence

import pandas as pd

from mtportfolio.reports import risk_series
from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Cell, Chart, Column, Row, Table, switch
from mtportfolio.reports.html.style import Spec
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.sections.yardsticks import against_benchmark
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.numbers import counted, percent
from mtportfolio.reports.view import View

_MIN_WINDOW = 8
_FIELDS = (fields.VOLATILITY, fields.SHARPE, fields.DRAWDOWN, *fields.DOWNSIDE)


def _drawdowns(view: View) -> Chart:
    curves = [
        view.curve(label, -risk_series.drawdown(growth).to_numpy(), ".1%")
        for label, growth in view.growth.items()
    ]
    axis = style.axis("Below the last peak", tickformat="~%")
    return Chart("drawdown", "Drawdown", view.over_time(curves, axis, height=280))


def _worst(view: View, label: str) -> list[Block]:
    rows = []
    for depth, peak, trough, end, is_open in risk_series.worst_drawdowns(
        view.growth[label]
    ).to_numpy():
        days = [Cell(view.when(view.times[place]), place) for place in (peak, trough, end)]
        if is_open:
            days[-1] = Cell("", end + 1, tag="still open")
        length = Cell(f"{end - peak:,}{'+' if is_open else ''}", end - peak)
        rows.append([Cell(percent(depth), depth), *days, length])
    columns = [Column(title) for title in ("Depth", "Peak", "Trough", "Regained", "Periods")]
    title = f"The worst drawdowns of {view.name(label)}"
    return [Table("worst_drawdowns", title, columns, rows)] if rows else []


def _rolling(view: View) -> list[Block]:
    per_year = view.summary["periods_per_year"]
    window = min(max(round(per_year), _MIN_WINDOW), view.summary["periods"] // 3)
    if window < _MIN_WINDOW:
        return []
    span = "a year" if window == round(per_year) else counted(window, "period")

    def chart(name: str, title: str, table: pd.DataFrame, form: str, axis: Spec) -> Chart:
        curves = [view.curve(label, values.to_numpy(), form) for label, values in table.items()]
        return Chart(
            name, f"{title}, rolling over {span}", view.over_time(curves, axis, height=260)
        )

    sharpe = risk_series.rolling_sharpe(view.growth, view.data.context["cash"], window, per_year)
    volatility = risk_series.rolling_volatility(view.growth, window, per_year)
    swing = style.axis("Volatility, annualised", tickformat="~%", rangemode="tozero")
    charts = [
        chart("rolling_sharpe", "Sharpe ratio", sharpe, ".2f", style.axis("Sharpe, annualised")),
        chart("rolling_volatility", "Volatility", volatility, ".1%", swing),
    ]
    return [Row(charts)]


def _returns_map(table: pd.DataFrame, columns: Sequence[str], rows: Sequence[str]) -> Spec:
    trace = style.signed_map(table.to_numpy(), rows, "Return", "~%", 1e-4)
    trace |= {"x": list(columns), "hovertemplate": "%{customdata}, %{x}: %{z:+.1%}<extra></extra>"}
    if len(columns) <= 32:
        trace |= {"texttemplate": "%{z:.0%}" if trace["zmax"] > 0.05 else "%{z:.1%}"}
        trace |= {"textfont": {"size": 10}, "meta": {"cell_width": 32}}
    x = style.axis(type="category", showgrid=False, tickfont={"size": 11})
    y = style.names_axis(rows, autorange="reversed")
    return style.figure([trace], x, y, height=max(150, 50 + 20 * len(rows)))


def _year_names(view: View, years: pd.Index) -> list[str]:
    per_year = view.summary["periods_per_year"]
    partial = risk_series.partial_years(view.growth.index, view.times[0], per_year)
    return [
        f"{'' if view.dated else 'Year '}{year}{'*' if year in partial else ''}" for year in years
    ]


def _yearly(view: View) -> list[Block]:
    table = risk_series.yearly_returns(view.growth, view.summary["periods_per_year"])
    if len(table) < 2:
        return []
    years = _year_names(view, table.index)
    notes = ["* Part of a year."] if any(year.endswith("*") for year in years) else []
    if not view.dated:
        notes.append(f"With no dates, a year is {view.summary['periods_per_year']:g} periods.")
    spec = _returns_map(table.T, years, [view.name(label) for label in table])
    return [Chart("yearly_returns", "Returns by year, after costs", spec, " ".join(notes))]


def _monthly(view: View, label: str) -> list[Block]:
    if not view.dated or view.summary["periods_per_year"] < 11:
        return []
    table = risk_series.monthly_returns(view.growth[label])
    months, years = calendar.month_abbr[1:], [str(year) for year in table.index]
    long = len(years) > len(months)
    spec = _returns_map(table.T, years, months) if long else _returns_map(table, months, years)
    note = "A period counts in the month in which it ends. The first and last may be partial."
    return [Chart("monthly_returns", f"Returns of {view.name(label)} by month", spec, note)]


def risk(view: View) -> list[Block]:
    """The section on risk."""
    each = {view.name(label): _monthly(view, label) + _worst(view, label) for label in view.labels}
    return [
        *strategy_table(view, "risk", "", _FIELDS),
        *against_benchmark(view),
        _drawdowns(view),
        *_rolling(view),
        *_yearly(view),
        *switch("Strategy", each),
    ]
