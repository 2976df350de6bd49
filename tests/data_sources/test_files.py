"""One small market, written in many ways, must always read back the same."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mtportfolio.data_sources.load import load_market
from mtportfolio.options import ReadingOptions

DAYS = pd.bdate_range("2024-03-01", periods=15, name="Date")
WALKS = np.exp(np.random.default_rng(1).normal(0, 0.02, (15, 3)).cumsum(axis=0))
PRICES = pd.DataFrame(WALKS * [48, 1280, 7], DAYS, ["TRUE", "NA", "005930"]).round(2)
RELATIVES = (PRICES / PRICES.shift()).iloc[1:]
LONG = PRICES.rename_axis(columns="ticker").stack().rename("close").reset_index()
ONE = PRICES["NA"]
FIELDS = pd.concat({"Close": PRICES, "Open": PRICES + 1, "Volume": PRICES * 0 + 900}, axis=1)


@pytest.fixture
def read(tmp_path):
    def read(text, name="NA.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return load_market([tmp_path / name], ReadingOptions(**options))

    return read


def check(market, assets=PRICES.columns):
    assert market.assets == list(assets)
    assert list(market.dates) == list(DAYS[1:])
    np.testing.assert_allclose(market.relatives, RELATIVES[list(assets)], rtol=1e-12)


def wide(date=lambda day: f"{day:%Y-%m-%d}", number=str, sep=",", first="Date"):
    rows = [[date(day), *map(number, row)] for day, row in zip(DAYS, PRICES.values, strict=True)]
    return "".join(sep.join(row) + "\n" for row in [[first, *PRICES.columns], *rows])


def single(header, row):
    return header + "\n" + "".join(row.format(d=d, p=p, x=p + 9) + "\n" for d, p in ONE.items())


@pytest.mark.parametrize("first", ["Date", "", "Päev"])
@pytest.mark.parametrize(
    "style",
    [
        *["%Y%m%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y"],
        *["%b %d, %Y", "%A, %d %B %Y", "%d%b%Y", "%d. März %Y", "%d de marzo de %Y", "%d.%m.%y"],
        *["%Y年%m月%d日", "%Y-%m-%dT00:00:00+09:00", "%Y-%m-%d 23:00:00-05:00", "%m/%d/%Y 4:00 PM"],
    ],
)
def test_date_styles(read, style, first):
    check(read(wide(lambda day: day.strftime(style), sep=";", first=first)))


@pytest.mark.parametrize("first", ["Date", ""])
@pytest.mark.parametrize(
    "date",
    [
        lambda day: str(45352 + (day - DAYS[0]).days),
        lambda day: str(45352.75 + (day - DAYS[0]).days),
        lambda day: str(int(day.timestamp())),
        lambda day: str(int(day.timestamp()) * 1000),
        lambda day: f"{day - pd.Timedelta(hours=int(day.day > 10))}+00:00",
    ],
)
def test_dates_as_counts_and_instants(read, date, first):
    check(read(wide(date, first=first)))


@pytest.mark.parametrize("sep", [";", "\t", "|", ",", ", "])
@pytest.mark.parametrize(
    ("pattern", "thousands", "mark"),
    [
        *[("{}", ",", "."), ("{}", ".", ","), ("{}", "'", "."), ("{}", "\u202f", ",")],
        *[("${}", ",", "."), ("{} €", " ", ","), ("CHF {}", "’", "."), (" {} ", "", ",")],
    ],
)
def test_number_styles(read, pattern, thousands, mark, sep):
    def number(value):
        text = pattern.format(f"{value:,.2f}".translate({44: thousands, 46: mark}))
        return f'"{text}"' if "," in sep else text

    market = read(wide(number=number, sep=sep))
    check(market)
    assert market.last_prices.to_dict() == PRICES.iloc[-1].to_dict()


TABLES = {
    "titles": "\ufeffMy list\nDate,2024-03-22\nRows,15\n\n" + wide() + "\n,,,\nSource: me, 2024\n",
    "titles, unnamed dates": "Prices, in dollars\n2024-03-22\n\n" + wide(first=""),
    "units": wide().replace("\n", "\n,USD,USD,USD\n", 1),
    "totals": wide() + "Total,1,2,3\n",
    "old line ends": wide().replace("\n", "\r"),
    "newest first": PRICES[::-1].to_csv(),
    "pasted twice": wide() + wide(),
    "row numbers": PRICES.reset_index().to_csv(),
    "notes": PRICES.assign(Notes="checked").to_csv(),
    "calendar columns": PRICES.assign(Year=2024, Dates=DAYS, Volume=100).to_csv(),
    "extras": PRICES.assign(**{"NA Volume": 5, "id": range(15), "#": range(15)}).to_csv(),
    "dates last": PRICES.assign(Date=DAYS).to_csv(index=False),
    "R": wide().removeprefix("Date,"),
    "quantmod": FIELDS.set_axis([f"{a}.{f}" for f, a in FIELDS], axis=1).to_csv(),
    "flattened": FIELDS.set_axis([f"{f}_{a}" for f, a in FIELDS], axis=1).to_csv(),
    "fields over tickers": FIELDS.rename_axis(columns=["Price", "Ticker"]).to_csv(),
    "tickers over fields": FIELDS.swaplevel(axis=1)
    .rename_axis(columns=["Ticker", "Price"])
    .to_csv(),
    "unlabelled levels": FIELDS.to_csv(),
    "unlabelled closes": FIELDS[["Close"]].to_csv(),
    "long": LONG.to_csv(index=False),
    "long, numbered": LONG.to_csv(),
    "long, repeated": pd.concat([LONG, LONG[:4]]).iloc[:, ::-1].to_csv(index=False),
    "long, other names": LONG.to_csv(index=False, header=["Päev", "Aktsia", "Hind"]),
    "long, German": LONG.to_csv(index=False, header=["DATUM", "WKN", "Kurs"], sep=";", decimal=","),
    "Stooq": "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<CLOSE>,<VOL>\n"
    + "".join(f"{a},D,{d:%Y%m%d},000000,1,{p},5\n" for d, a, p in LONG.values),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables(read, name):
    check(read(TABLES[name]))


@pytest.mark.parametrize(
    ("header", "row", "used"),
    [
        ("Date,Open,Close,Adj Close,Volume", "{d},{x},{x},{p},5", "Adj Close"),
        ("Date,Open,Close,Adj Close", "{d},{x},{p},null", "Close"),
        ("Date, Close/Last, Volume, Open", "{d:%m/%d/%Y}, ${p}, 5, ${x}", "Close/Last"),
        ("Date,Price,Open,Vol.,Change %", '{d:%m/%d/%Y},"{p:,}",{x},1.2M,0.1%', "Price"),
        ("Data,Otwarcie,Najwyzszy,Zamkniecie", "{d},{x},{x},{p}", "Zamkniecie"),
        ("Fecha;Último;Apertura;% var.", "{d};{p};{x};1%", "Último"),
        ("Date,Close,SMA20,RSI,Signal", "{d},{p},{x},50,1", "Close"),
        ("date,1. open,4. close,5. adjusted close", "{d},{x},{x},{p}", "5. adjusted close"),
        ("Date,Close,Close (adjusted)", "{d},{x},{p}", "Close (adjusted)"),
        ("Date,NAV", "{d},{p}", "NAV"),
    ],
)
def test_one_asset_takes_the_files_name(read, header, row, used):
    market = read(single(header, row))
    check(market, ["NA"])
    assert market.notices[0].code == "column-used"
    assert used in market.notices[0]


def test_price_column_and_unadjusted_last_price(read):
    text = single("Date,Open,Close,Adj Close", "{d},{p},{x},{p}")
    assert read(text, end="2024-03-08").last_prices["NA"] == ONE["2024-03-08"] + 9
    check(read(single("Date,Open,Close", "{d},{p},{x}"), price_column="open"), ["NA"])


@pytest.mark.parametrize(
    "names",
    [["LOW", "OPEN", "HD"], ["NAV", "ID", "T"], ["Value", "Size", "Low Vol"], ["1", "2", "3"]],
)
def test_tickers_that_look_like_column_names(read, names):
    assert read(PRICES.to_csv(header=names)).assets == names


def test_the_column_is_chosen_for_each_ticker(read):
    failed = pd.DataFrame({("Adj Close", "NOPE"): np.nan, ("Close", "NOPE"): np.nan}, DAYS)
    market = read(FIELDS.join(failed).rename_axis(columns=["Price", "Ticker"]).to_csv())
    np.testing.assert_allclose(market.relatives[PRICES.columns], RELATIVES)
    assert market.relatives["NOPE"].isna().all()


def test_ken_french(read):
    market = read(
        "Missing data are indicated by -99.99 or -999.\n\n  Value Weighted Returns -- Monthly\n"
        ",Agric,Food \n192607,  2.50,-99.99\n192608, -1.00,  4.00\n192609,  0.00, -2.00\n\n"
        "  Annual\n,Agric,Food \n1927, 30.00, 9.00\n"
    )
    np.testing.assert_allclose(market.relatives, [[1.025, np.nan], [0.99, 1.04], [1, 0.98]])
    assert market.dates[0] == pd.Timestamp("1926-07-31")


def test_crsp(read):
    market = read(
        "PERMNO,date,TICKER,PRC,RET,DLRET\n"
        "1,20240102,FB,10,C,\n1,20240103,FB,-5,0.01,\n1,20240104,META,5,-66,\n"
        "1,20240105,META,5,0.02,\n2,20240103,X,9,B,\n2,20240104,X,9,-0.1,\n2,20240105,,,,-0.3\n"
    )
    assert (market.assets, market.opening) == (["META", "X"], pd.Timestamp("2024-01-02"))
    np.testing.assert_allclose(market.relatives, [[1.01, np.nan], [np.nan, 0.9], [1.02, 0.7]])


@pytest.mark.parametrize(
    ("table", "values"),
    [
        (RELATIVES, "relatives"),
        ((100 * RELATIVES - 100).stack().rename("ret_pct").rename_axis(["date", "tic"]), None),
        (RELATIVES - 1, "returns"),
        (PRICES.pct_change(), "returns"),
        (100 * (RELATIVES - 1), "percent"),
        ((100 * (RELATIVES - 1)).astype(str) + "%", None),
        ((RELATIVES - 1).stack().rename("return").rename_axis(["date", "asset"]), None),
    ],
)
def test_returns(read, table, values):
    check(read(table.to_csv(), values=values))


@pytest.mark.parametrize(("index", "header"), [(False, True), (True, True), (False, False)])
def test_undated_relatives(read, index, header):
    text = RELATIVES.reset_index(drop=True).to_csv(index=index, header=header)
    market = read(text, values="relatives")
    assert market.dates is None
    np.testing.assert_array_equal(market.relatives, RELATIVES)


@pytest.mark.parametrize(
    "frame",
    [
        PRICES,
        PRICES[::-1].reset_index(),
        PRICES.tz_localize("Asia/Tokyo"),
        PRICES.set_axis(DAYS.date),
        PRICES.set_axis(DAYS.strftime("%Y%m%d").astype(int)),
        PRICES.to_period("D").astype("Float64"),
        FIELDS.rename_axis(columns=["Price", "Ticker"]),
        LONG.set_index(["Date", "ticker"]),
        LONG.astype({"ticker": "category"}).sample(frac=1, random_state=1).sort_values("Date"),
    ],
)
def test_frames_and_parquet(tmp_path, frame):
    before = frame.copy()
    frame.to_parquet(tmp_path / "p.parquet")
    for source in (frame, tmp_path / "p.parquet"):
        market = load_market([source], ReadingOptions())
        assert sorted(market.assets) == sorted(PRICES)
        check(market, market.assets)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("index", [None, [3, 5, 6, *range(20, 32)]])
def test_undated_frames_with_numbered_columns(index):
    market = load_market([pd.DataFrame(PRICES.values, index)], ReadingOptions())
    assert (market.assets, market.dates) == (["0", "1", "2"], None)
    np.testing.assert_allclose(market.relatives, RELATIVES)


@pytest.mark.parametrize("frame", [PRICES, FIELDS, FIELDS.swaplevel(axis=1).sort_index(axis=1)])
@pytest.mark.parametrize("decimal", [None, ","])
def test_workbooks(tmp_path, frame, decimal):
    with pd.ExcelWriter(tmp_path / "p.xlsx") as book:
        pd.DataFrame({"Read me": ["first"]}).to_excel(book, sheet_name="Cover", index=False)
        frame.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
    market = load_market([tmp_path / "p.xlsx"], ReadingOptions(decimal=decimal))
    assert sorted(market.assets) == sorted(PRICES)
    check(market, market.assets)


def test_a_workbooks_percent_cells_are_returns(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Date", "A"], [DAYS[0], 0.02], [DAYS[1], -0.01]]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 2).number_format = "0.0%"
    book.save(tmp_path / "p.xlsx")
    market = load_market([tmp_path / "p.xlsx"], ReadingOptions())
    np.testing.assert_allclose(market.relatives["A"], [1.02, 0.99])


def test_a_folder_joins_calendars(tmp_path):
    (tmp_path / "A.csv").write_text("Date,Close\n2024-01-05,10\n2024-01-08,11\n2024-01-09,12\n")
    text = b"Date,Close\n2024-01-07,20\n2024-01-08,null\n2024-01-09,22\n"
    (tmp_path / "B.csv.gz").write_bytes(gzip.compress(text))
    (tmp_path / "README.txt").write_text("Two assets")
    market = load_market([tmp_path], ReadingOptions())
    assert market.assets == ["A", "B"]
    np.testing.assert_allclose(market.relatives, [[np.nan, np.nan], [1.1, np.nan], [12 / 11, 1.1]])
    assert market.priced.T.tolist() == [[True, False, True, True], [False, True, False, True]]


def test_prices_join_returns(tmp_path):
    PRICES[["TRUE", "NA"]].to_csv(tmp_path / "p.csv")
    (RELATIVES["005930"] - 1).rename("Return").to_csv(tmp_path / "005930.csv")
    market = load_market([tmp_path / "p.csv", tmp_path / "005930.csv"], ReadingOptions())
    check(market)
    assert market.priced.all()


@pytest.mark.parametrize("blanks", [1, 8, 120])
def test_dates_with_no_prices_before_the_first(read, blanks):
    frame = PRICES.reindex(pd.bdate_range(end=DAYS[-1], periods=15 + blanks))
    check(read(frame.to_csv()))
    check(load_market([frame], ReadingOptions()))


def test_the_first_row_kept_is_the_opening_price(read):
    market = read(wide(), start="2024-03-03", end="2024-03-08")
    assert market.opening == pd.Timestamp("2024-03-04")
    np.testing.assert_allclose(market.relatives, RELATIVES["2024-03-05":"2024-03-08"])


def test_options_settle_what_is_ambiguous(read):
    text = "Date;A\n01/02/2024;1.100\n02/03/2024;1.210\n03/04/2024;990\n"
    market = read(text, date_order="dmy", decimal=",")
    assert market.opening == pd.Timestamp("2024-02-01")
    np.testing.assert_allclose(market.relatives["A"], [1.1, 990 / 1210])
    assert read(text, date_order="mdy", decimal=",").opening == pd.Timestamp("2024-01-02")
