"""Pages and workbooks may be mailed, so they name files without their folders."""

import zipfile

import pandas as pd
import pytest
from markets import cli, prices

from mtportfolio.reports.file_names import without_folders


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("Nothing can be cached in /home/ann/.cache/prices.", "Nothing can be cached in prices."),
        (r"C:\Users\ann\p.csv, line 3", "p.csv, line 3"),
        ("write clients/ann/p.csv#bills=../f/m.zip", "write p.csv#bills=m.zip"),
        *((text, text) for text in ("500/monthly", "a 60/40 mix", "BTC/USD", "01/02/2024", "/ES")),
    ],
)
def test_a_path_is_known_by_its_looks(text, short):
    assert without_folders({"notices": [text]}) == {"notices": [short]}


@pytest.mark.parametrize("command", ["backtest", "compare"])
@pytest.mark.parametrize("relative", [False, True])
def test_no_folder_reaches_the_page_or_the_workbook(scratch, command, relative):
    home = scratch / "Secret Clients" / "Secret Name"
    for folder in ("bars", "secret one", "secret two"):
        (home / folder).mkdir(parents=True)
    table = prices(assets=4)
    for asset in table:
        table[[asset]].set_axis(["Close"], axis=1).to_csv(home / "bars" / f"{asset}.csv")
    (home / "g.csv").write_text("asset,group\nA,x\nB,x\nC,y\nD,y\nE,y\n")
    (table * 0 + 0.25).to_csv(home / "secret one" / "w.csv")
    (table * 0 + [1, 0, 0, 0]).to_csv(home / "secret two" / "w.csv")
    given = home.relative_to(scratch) if relative else home
    words = [given / "bars", "--tasks", given / "g.csv", "--index", given / "bars/A.csv#Close"]
    words += ["-s", given / "secret one/w.csv", "-s", given / "secret two/w.csv", "--out", "run"]
    assert cli(command, *words).exit_code == 0
    page = (scratch / "run/report.html").read_text(encoding="utf-8")
    with zipfile.ZipFile(scratch / "run/tables.xlsx") as book:
        cells = book.read("xl/sharedStrings.xml").decode()
    for text in (page[: page.index("<script>")], cells):
        assert "secret" not in text.lower()
        assert scratch.name not in text
        assert "w.csv (2)" in text
    assert "Secret Name" in (scratch / "run/summary.json").read_text(encoding="utf-8")


@pytest.mark.parametrize("more", [[], ["--windows", "0.25"]])
def test_markets_of_one_name_are_known_by_their_assets(scratch, more):
    tables = [prices(160, 4), prices(160, 4), prices(160, 2).add_prefix("X")]
    files = [scratch / f"secret {number}" / "prices.csv" for number in range(3)]
    for file, table in zip(files, tables, strict=True):
        file.parent.mkdir()
        table.to_csv(file)
    assert cli("compare", *files, "-s", "ucrp", "--out", "run", *more).exit_code == 0
    assert cli("backtest", files[2], "-s", "ucrp", "--out", "one").exit_code == 0
    assert cli("report", "run", "one", "--out", "both.html").exit_code == 0
    pages = [(scratch / name).read_text("utf-8") for name in ("run/report.html", "both.html")]
    for page in pages:
        assert not any(file.parent.name in page for file in files)
        assert "prices (A, B and 2 more) #2" in page
    assert "on prices (XA and XB)" in (scratch / "one/report.html").read_text("utf-8")


def test_signals_and_groups_keep_the_slashes_in_their_names(scratch):
    table = prices(160, 6)
    table.to_csv("prices.csv")
    (scratch / "my secret").mkdir()
    table.to_csv("my secret/book.csv")
    (1 / table).to_csv("my secret/earnings.csv")
    groups = pd.DataFrame({"asset": table.columns, "group": ["Oil/Gas", "Water/Gas"] * 3})
    groups.to_csv("groups.csv", index=False)
    words = ["--signal", "B/P=my secret/book.csv", "--signal", "E/P=my secret/earnings.csv"]
    words += ["--tasks", "groups.csv", "-s", "ranked:signal=B/P", "--out", "run"]
    assert cli("backtest", "prices.csv", *words).exit_code == 0
    sheets = pd.read_excel("run/tables.xlsx", sheet_name=None)
    assert list(sheets["Signals"]["Signal"]) == ["B/P", "E/P"]
    assert list(sheets["Ic by group"]["Group"]) == ["Oil/Gas", "Water/Gas"]
    page = (scratch / "run/report.html").read_text(encoding="utf-8")
    assert "B/P=book.csv" in page
    assert "secret" not in page[: page.index("<script>")]
