"""French's library, its cache and its universes, against a server on loopback."""

from dataclasses import replace
from pathlib import Path

import fake_french
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from fake_french import made_up

from mtportfolio.cli.download import download
from mtportfolio.data_sources import schemes
from mtportfolio.data_sources.french import cache, client
from mtportfolio.data_sources.french.universes import UNIVERSES
from mtportfolio.data_sources.load import load_market, rebase_source
from mtportfolio.errors import InputError
from mtportfolio.market.market import fingerprint
from mtportfolio.options import ReadingOptions

NAME = "5_Industry_Portfolios_daily"


@pytest.fixture
def library(monkeypatch, tmp_path):
    with fake_french.serving(monkeypatch, tmp_path) as server:
        server.percent = server.add(NAME, made_up(["Cnsmr", "Manuf", "HiTec", "Hlth", "Other"]))
        yield server


def load(name=NAME, **options):
    return load_market([f"french:{name}"], ReadingOptions(**options))


def severities(market):
    return {notice.code: notice.severity for notice in market.notices}


def age_the_cache(days):
    cached = cache.load_data_set(NAME)
    cache.save_data_set(NAME, replace(cached, fetched=cached.fetched - pd.Timedelta(days=days)))


def test_the_first_table_is_read_as_percent(library):
    market = load()
    np.testing.assert_allclose(market.relatives, 1 + library.percent / 100, rtol=1e-15)
    assert list(market.dates) == list(library.percent.index)
    assert severities(market) == {"survivorship": "info"}
    assert (market.calendar, market.slots, market.sectors) == ("XNYS", None, None)
    assert market.origin["end"] == "2020-03-25"
    assert fingerprint(load(f"{NAME}_CSV.zip")) == fingerprint(market)


def test_months_end_on_their_last_day(library):
    months = pd.date_range("2000-01-31", periods=24, freq="ME")
    library.add("Monthly", made_up(["Lo 30", "Hi 30"], months), date_format="%Y%m")
    market = load("Monthly")
    assert (list(market.dates), market.calendar) == (list(months), None)


def test_the_cache_serves_until_it_is_old_and_is_replaced_whole(library):
    first = load()
    assert fingerprint(load()) == fingerprint(first)
    revised = library.add(NAME, library.percent + 0.5)
    age_the_cache(30)
    assert severities(load(offline=True))["stale-cache"] == "caution"
    assert fingerprint(load(end="2020-03-25")) == fingerprint(first)
    assert library.requests == [NAME]
    library.fault = 503
    assert "stale-cache" in severities(load())
    library.fault = None
    np.testing.assert_allclose(load().relatives, 1 + revised / 100)
    library.add(NAME, library.percent)
    assert fingerprint(load(refresh=True)) == fingerprint(first)


def test_a_damaged_cache_is_downloaded_again(library):
    first = load()
    [path] = cache.folder().iterdir()
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="without --offline"):
        load(offline=True)
    assert fingerprint(load()) == fingerprint(first)


@pytest.mark.parametrize(
    ("fault", "content", "cause"),
    [
        (500, None, "error 500"),
        ("cut", None, "cut short"),
        ("silent", None, "timed out"),
        (None, b"<html>Down for maintenance</html>", "error page"),
        (None, fake_french.zipped("a,b\n" * 99)[:-30], "cut short or damaged"),
        (None, fake_french.zipped("Nothing here.\n"), "no dated table"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,  # A zip file holds its time.
)
def test_a_failed_download_names_its_cause_and_spares_the_cache(
    library, monkeypatch, fault, content, cause
):
    first = load()
    monkeypatch.setattr(client, "SILENCE_SECONDS", 0.1 if fault == "silent" else 30)
    library.fault, library.files[NAME] = fault, content or library.files[NAME]
    with pytest.raises(InputError, match=f"{NAME} was not downloaded.*{cause}.*without --refresh"):
        load(refresh=True)
    assert fingerprint(load(offline=True)) == fingerprint(first)


def test_names_with_brackets_are_read_and_sets_without_dividends_are_pointed_out(library):
    for name in ("Europe_32_Portfolios_ME_BE-ME_INV(TA)_2x4x4", "5_Industry_Portfolios_Wout_Div"):
        library.add(name, library.percent)
        np.testing.assert_allclose(load(name).relatives, 1 + library.percent / 100)
        assert ("no-dividends" in severities(load(name))) == name.endswith("Div")


def test_wrong_names(library):
    with pytest.raises(InputError, match="Did you mean french:49_Industry_Portfolios_daily"):
        load("49_Industries_daily")
    library.requests.clear()
    for text, cause in [
        ("@industry", "Did you mean 'industries'"),
        ("", "not the name"),
        ("a/b", "not the name"),
        ("ME_Breakpoints", "not returns"),
    ]:
        with pytest.raises(InputError, match=cause):
            load(text)
    assert library.requests == []


def test_factors_cannot_be_held_whether_downloaded_or_in_a_file(library, tmp_path):
    factors = library.add("Factors", made_up(["Mkt-RF", "SMB", "HML", "RF"]))
    (path := tmp_path / "factors.csv").write_text(fake_french.as_text(factors), encoding="utf-8")
    for source in ("french:Factors", path):
        with pytest.raises(InputError, match="Mkt-RF, SMB, HML"):
            load_market([source], ReadingOptions())
    stocks = load_market([made_up(["CMA", "JPM"])], ReadingOptions(values="percent"))
    assert "factors" not in severities(stocks)


def test_a_file_beside_the_library_is_not_called_free_of_bias(library):
    mine = 100 + made_up(["A", "B"]).cumsum()
    market = load_market([f"french:{NAME}", mine], ReadingOptions())
    assert "survivorship" not in severities(market)
    assert market.calendar is None


def test_industries_start_when_all_exist(library):
    percent = made_up(list(UNIVERSES["industries"].groups))
    percent.loc[:"2020-01-10", "Softw"] = np.nan
    library.add("49_Industry_Portfolios_daily", percent)
    market = load("@industries")
    assert (market.opening, market.dates[0]) == tuple(pd.to_datetime(["2020-01-10", "2020-01-13"]))
    assert market.priced.all()
    assert (len(market.assets), len(set(market.sectors.values()))) == (49, 9)
    assert load("@industries", start="2020-01-01").periods == 60
    library.add("49_Industry_Portfolios_daily", percent.rename(columns={"Fun": "Games"}))
    with pytest.raises(InputError, match="no group is known for Games"):
        load("@industries", refresh=True)


@pytest.mark.parametrize("universe", ["regions-value", "regions-momentum"])
def test_regions_are_lined_up_and_end_together(library, universe):
    columns, tables = ["SMALL Lo", "ME1 2", "BIG Hi"], {}
    for seed, (region, name) in enumerate(UNIVERSES[universe].data_sets.items()):
        tables[region] = library.add(name, made_up(columns, seed=seed).iloc[: 60 - seed])
    market = load(f"@{universe}")
    assert market.assets[3:6] == [f"Europe|{column}" for column in columns]
    assert (market.slots, market.calendar, market.periods) == ("position", None, 57)
    assert market.sectors["Japan|BIG Hi"] == "Japan"
    expected = 1 + tables["Japan"]["BIG Hi"].iloc[:57] / 100
    np.testing.assert_allclose(market.relatives["Japan|BIG Hi"], expected)


def test_download_fills_the_cache_and_saves_a_file_that_reads_back(library, tmp_path):
    out = tmp_path / "returns.csv"
    for arguments in ([], ["--out", str(out)], ["--out", str(out)]):
        result = CliRunner().invoke(download, [f"french:{NAME}", *arguments])
        assert "Returns of 5 portfolios, 2020-01-02 to 2020-03-25" in result.stdout
    assert library.requests == [NAME]
    saved = load_market([out], ReadingOptions()).relatives
    pd.testing.assert_frame_equal(saved, load(offline=True).relatives, rtol=1e-14)


def test_the_registry_lists_universes_and_moves_only_paths(tmp_path):
    assert {"french:@industries", "yahoo:@regions"} < set(schemes.universes())
    (tmp_path / "mine.csv").touch()
    assert rebase_source("yahoo:@mine.csv", tmp_path) == f"yahoo:@{tmp_path / 'mine.csv'}"
    for source in ("yahoo:@regions", "yahoo:AAPL", "french:@industries", f"french:{NAME}"):
        assert rebase_source(source, tmp_path) == source
    assert Path(rebase_source("french.csv", tmp_path)) == tmp_path / "french.csv"
