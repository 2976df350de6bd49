"""Calendar returns, drawdowns, holdings and charts from Python, and the workbook."""

import json
import re
import shutil
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from markets import cli
from report_runs import HOSTILE, KINDS, answers_of, prices, run

import mtportfolio
from mtportfolio.reports import workbook
from mtportfolio.reports.html.blocks import Table, blocks_in
from mtportfolio.reports.report import page_of

SAVED = Path(__file__).parents[1] / "data" / "runs"
LINK = b'href="tables.xlsx"'


@pytest.fixture(params=["fresh", "opened"])
def held(request, tmp_path):
    """Buy and hold, free, of an asset that moves and one that does not."""
    days = ["2020-11-30", "2020-12-31", "2021-01-29", "2021-02-26", "2021-03-31", "2021-04-30"]
    table = pd.DataFrame({"A": [100, 140, 80, 60, 160, 120], "B": 100}, pd.to_datetime(days))
    result = mtportfolio.backtest(table, "buy-and-hold", fee_bps=0)
    if request.param == "opened":
        return mtportfolio.open_run(result.save(tmp_path, report=False))
    return result  # Its wealth is 1, 1.2, 0.9, 0.8, 1.3 and 1.1.


@pytest.mark.doubtful_data
def test_calendar_returns(held):
    years = held.calendar_returns("yearly")["buy-and-hold"]
    assert years.to_dict() == pytest.approx({2020: 0.2, 2021: 1.1 / 1.2 - 1})
    months = held.calendar_returns("monthly")["buy-and-hold"]
    assert (len(months), months["2021-01"]) == (5, pytest.approx(-0.25))
    with pytest.raises(mtportfolio.InputError, match="monthly"):
        held.calendar_returns("weekly")


@pytest.mark.doubtful_data
def test_drawdowns(held):
    table = held.drawdowns("buy-and-hold")
    assert table["depth"].tolist() == pytest.approx([1 / 3, 2 / 13])
    assert table["peak"].dt.month.tolist() == [12, 3]
    assert table["trough"].dt.month.tolist() == [2, 4]
    assert table["recovered"].tolist() == [pd.Timestamp("2021-03-31"), pd.NaT]
    assert table["periods"].tolist() == [3, 1]


@pytest.mark.doubtful_data
def test_largest_holdings(held):
    assert held.largest_holdings()["weight"].to_dict() == pytest.approx(
        {(2020, "A"): 0.5, (2020, "B"): 0.5, (2021, "A"): 8 / 13, (2021, "B"): 5 / 13}
    )
    assert held.largest_holdings(count=1).loc[2021].index.tolist() == ["A"]


def test_undated_data_has_years_and_no_months():
    result = mtportfolio.backtest("djia", "ucrp")
    years = result.calendar_returns()["ucrp"]
    assert years.index.tolist() == [1, 2, 3]
    assert (1 + years).prod() == pytest.approx(result.wealth.iloc[-1, 0])
    assert result.drawdowns()["depth"].iloc[0] == pytest.approx(
        result.metrics["max_drawdown"].item()
    )
    with pytest.raises(mtportfolio.InputError):
        result.calendar_returns("monthly")


def test_wealth_that_only_rises_has_an_empty_table_of_drawdowns():
    rising = pd.DataFrame({"A": np.arange(10.0, 20)}, pd.bdate_range("2020-01-01", periods=10))
    assert mtportfolio.backtest(rising, "ucrp").drawdowns().empty


@pytest.mark.doubtful_data
def test_plot(held):
    [curve] = held.plot().data
    assert list(curve.y) == pytest.approx([1, 1.2, 0.9, 0.8, 1.3, 1.1])
    assert min(held.plot("drawdown").data[0].y) == pytest.approx(-1 / 3)
    with pytest.raises(mtportfolio.InputError, match="drawdown"):
        held.plot("drawdowns")


def test_a_comparison_plots_its_edges():
    comparison = mtportfolio.compare(["djia", "msci"], "ucrp", study=False)
    edges = comparison.leaderboard["edge"]
    assert list(comparison.plot().data[0].x) == pytest.approx(list(100 * edges))


def dates_as_text(path):
    book = openpyxl.load_workbook(path, read_only=True)
    cells = [(sheet.title, cell) for sheet in book for row in sheet.values for cell in row]
    book.close()
    return [one for one in cells if re.fullmatch(r"\d{4}-\d\d-\d\d", str(one[1]))]


@pytest.mark.parametrize("kind", KINDS)
def test_the_workbook_has_a_sheet_for_each_table(kind, tmp_path):
    page = page_of(run(kind))
    page.write_into(tmp_path)
    names = {block.name for block, _ in blocks_in(page.sections) if isinstance(block, Table)}
    sheets = openpyxl.load_workbook(tmp_path / "tables.xlsx", read_only=True).sheetnames
    sheets = [re.sub(r" \d of \d$", "", sheet) for sheet in sheets]
    names |= {"money_by_asset"} if kind == "pension" else set()
    assert {sheet.lower().replace(" ", "_") for sheet in sheets} == names | {"weights", "about"}
    if kind != "hostile":  # One of its assets is named as a date.
        assert dates_as_text(tmp_path / "tables.xlsx") == []


def test_the_workbook_holds_the_results_numbers_and_names_each_strategy(tmp_path):
    result = mtportfolio.backtest(prices(), ["eg", "olmar"])
    sheets = pd.read_excel(result.save(tmp_path) / "tables.xlsx", sheet_name=None, index_col=0)
    labels = ["eg", "olmar"]
    finals = sheets["Headline"].loc[labels, "Final wealth"]
    np.testing.assert_allclose(finals, result.metrics["final_wealth"], rtol=1e-14)
    np.testing.assert_allclose(sheets["Yearly returns"][labels], result.calendar_returns())
    for label in labels:
        months = sheets["Monthly returns"].loc[label].set_index("Year").stack().dropna()
        np.testing.assert_allclose(months, result.calendar_returns("monthly")[label])
        depths = sheets["Worst drawdowns"].loc[label, "Depth"]
        np.testing.assert_allclose(depths, result.drawdowns(label)["depth"][:5])
        largest = result.largest_holdings(label, 1).index.get_level_values("asset")
        assert sheets["Largest holdings"].loc[label, "Asset 1"].tolist() == largest.tolist()


def test_users_text_stays_text_in_the_workbook(tmp_path):
    names = ["=1+1", "{=A1}", "http://a.example", "007", "<r>a&b</r>", HOSTILE[0]]
    labels = {"=SUM(A1)": "ucrp", "@x": "eg", "<r><</r>": "olmar"}
    result = mtportfolio.backtest(prices(60, names), labels)
    book = openpyxl.load_workbook(result.save(tmp_path) / "tables.xlsx")
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
    assert {*names, *labels} <= {cell for row in book["Weights"].values for cell in row}


def test_report_adds_the_workbook_to_an_old_run_and_spares_a_users_file(scratch):
    for folder in ("run", "mine"):
        shutil.copytree(SAVED / "format-1-backtest", folder)
    Path("mine/tables.xlsx").write_text("mine")
    assert [cli("report", folder).exit_code for folder in ("run", "mine")] == [0, 0]
    assert Path("mine/tables.xlsx").read_text() == "mine"
    assert [LINK in Path(one, "report.html").read_bytes() for one in ("run", "mine")] == [1, 0]
    entries = json.loads(Path("run/summary.json").read_text())["strategies"]
    headline = pd.read_excel("run/tables.xlsx", index_col=0)
    assert headline.loc["mt-eg", "Final wealth"] == pytest.approx(entries["mt-eg"]["final_wealth"])
    mtportfolio.open_run("run").save("run", report=False)
    assert not Path("run/tables.xlsx").exists()


def test_compared_files_of_one_name_are_told_apart_by_their_folders(scratch):
    files = [Path(folder, "prices.csv") for folder in ("funds", "stocks")]
    for file in files:
        file.parent.mkdir()
        prices(60).to_csv(file)
    comparison = mtportfolio.compare([*files, prices(60), prices(70)], "ucrp", study=False)
    assert list(comparison.results) == ["funds/prices", "stocks/prices", "data-3", "data-4"]


def sheet_of(result, folder, name):
    return pd.read_excel(result.save(folder) / "tables.xlsx", name)


@pytest.mark.doubtful_data
def test_dates_are_dates_and_every_month_has_its_weights(held, tmp_path):
    book = openpyxl.load_workbook(held.save(tmp_path / "run") / "tables.xlsx")
    _, deepest, _ = book["Worst drawdowns"].values
    assert deepest[2:5] == (datetime(2020, 12, 31), datetime(2021, 2, 26), datetime(2021, 3, 31))
    titles, *rows = book["Weights"].values
    assert titles == ("Strategy", "Date", "A", "B", "(cash)")
    assert [row[1].month for row in rows] == [12, 1, 2, 3, 4]
    assert [row[2] for row in rows] == pytest.approx([1 / 2, 14 / 24, 8 / 18, 6 / 16, 16 / 26])


def test_names_like_dates_and_days_that_excel_lacks_stay_text(tmp_path):
    table = prices(120, ["2030-01-15", "2031-02-30"])
    table.index = pd.bdate_range("1900-01-01", periods=121)
    folder = mtportfolio.backtest(table, "ucrp").save(tmp_path)
    book = openpyxl.load_workbook(folder / "tables.xlsx")
    assert set(table) <= {cell.value for cell in book["Contributions"]["B"]}
    days = [cell.value for cell in book["Weights"]["B"][1:4]]
    assert days == ["1900-01-31", "1900-02-28", datetime(1900, 3, 30)]


def test_a_simulations_starts_are_dates(tmp_path):
    simulation = mtportfolio.simulate(prices(700), "ucrp", years=1, paths=4)
    assert sheet_of(simulation, tmp_path, "Starts")["Start"].dtype.kind == "M"
    assert dates_as_text(tmp_path / "tables.xlsx") == []
    assert LINK in (tmp_path / "report.html").read_bytes()


def test_a_journals_dates_are_dates(tmp_path):
    stored = SAVED.parent / "journals/08af2e2/deposit"
    folder = shutil.copytree(stored, tmp_path / "journal")
    assert LINK in mtportfolio.report(folder).read_bytes()
    assert pd.read_excel(folder / "tables.xlsx", "Days")["Date"].dtype.kind == "M"
    assert dates_as_text(folder / "tables.xlsx") == []


def test_short_positions_and_debt_are_negative_weights(tmp_path):
    table = prices(90, "AB")
    mix = pd.DataFrame({"A": 1.6, "B": -0.3}, table.index)
    result = mtportfolio.backtest(table, {"mix": mix}, max_leverage=2, cash_rate=0)
    last = sheet_of(result, tmp_path, "Weights").iloc[-1]
    assert last[["A", "B", "(cash)"]].tolist() == pytest.approx([1.6, -0.3, -0.3])


def test_every_asset_has_its_weight_at_every_months_end(tmp_path):
    table = prices(1300, [f"S{j}" for j in range(130)])
    result = mtportfolio.backtest(table, ["eg", "olmar"])
    sheet = sheet_of(result, tmp_path, "Weights")
    for label in ["eg", "olmar"]:
        weights = result.weights(label)
        expected = weights.groupby([weights.index.year, weights.index.month]).tail(1)
        own = sheet[sheet["Strategy"] == label]
        assert list(own["Date"]) == list(expected.index)
        np.testing.assert_array_equal(own[list(table)], expected)


def test_quarterly_data_has_every_row_and_undated_data_twelve_a_year(tmp_path):
    table = prices(12).set_axis(pd.date_range("2020-03-31", periods=13, freq="QE"))
    sheet = sheet_of(mtportfolio.backtest(table, "eg"), tmp_path, "Weights")
    assert list(sheet["Date"]) == list(table.index[1:])
    undated = mtportfolio.backtest("djia", "eg")
    periods = undated.weights().index
    expected = [*periods[20::21], periods[-1]]
    assert list(sheet_of(undated, tmp_path, "Weights")["Period"]) == expected


def test_a_table_past_excels_limits_goes_on_over_further_sheets(tmp_path, monkeypatch):
    result = mtportfolio.backtest(prices(), ["eg", "olmar"])
    whole = sheet_of(result, tmp_path, "Weights").set_index(["Strategy", "Date"])
    monkeypatch.setattr(workbook, "_MAX_COLUMNS", 6)
    monkeypatch.setattr(workbook, "_MAX_ROWS", 30)
    sheets = sheet_of(result, tmp_path, None)
    parts = [sheets[f"Weights {n} of 4"].set_index(["Strategy", "Date"]) for n in (1, 2, 3, 4)]
    assert [part.shape for part in parts] == [(30, 4), (26, 4), (30, 3), (26, 3)]
    joined = pd.concat([pd.concat(parts[:2]), pd.concat(parts[2:])], axis=1)
    pd.testing.assert_frame_equal(joined, whole, check_dtype=False)
    assert "Sheets" in set(sheets["About"]["Run"])


def test_markets_of_other_assets_have_sheets_of_their_own(tmp_path):
    markets = [prices(60, "AB"), prices(60, "CD"), prices(70, "AB")]
    sheets = sheet_of(mtportfolio.compare(markets, "ucrp", study=False), tmp_path, None)
    parts = [sheets["Weights 1 of 2"], sheets["Weights 2 of 2"]]
    assert [list(part)[3:-1] for part in parts] == [["A", "B"], ["C", "D"]]
    assert [part["Market"].nunique() for part in parts] == [2, 1]


def test_a_page_links_its_workbook_only_if_that_is_beside_it(tmp_path):
    folder = mtportfolio.backtest(prices(60), "ucrp").save(tmp_path / "run")
    assert LINK in (folder / "report.html").read_bytes()
    assert LINK not in mtportfolio.report(folder, out=tmp_path / "apart.html").read_bytes()


def test_a_comparison_opens_with_the_signals_verdicts_in_its_spans():
    table = prices(530)
    signals = {"noise": prices(530, seed=1).diff()}
    comparison = mtportfolio.compare(table, "ucrp", signals=signals, windows=1, study=False)
    assert "noise, in 2 spans" in answers_of(comparison._data())["Which signals work?"].reasons
