"""The real yfinance, the cache and `download`, against an in-memory Yahoo."""

import socket
from concurrent.futures import ThreadPoolExecutor

import curl_cffi
import fake_yahoo
import numpy as np
import pandas as pd
import pytest
import yfinance as yf
from click.testing import CliRunner

from mtportfolio.cli.download import download
from mtportfolio.data_sources.files.side_tables import read_groups
from mtportfolio.data_sources.load import load_market
from mtportfolio.data_sources.yahoo import cache
from mtportfolio.data_sources.yahoo.universes import UNIVERSES, universe_file
from mtportfolio.errors import InputError
from mtportfolio.market.market import fingerprint
from mtportfolio.options import ReadingOptions


@pytest.fixture
def yahoo(monkeypatch, tmp_path):
    return fake_yahoo.install(monkeypatch, tmp_path)


def load(tickers, sectors=False, **options):
    return load_market([f"yahoo:{tickers}"], ReadingOptions(**options), sectors)


def codes(market):
    return {notice.code for notice in market.notices}


def run(*arguments):
    return CliRunner().invoke(download, list(map(str, arguments)), catch_exceptions=False)


def test_the_guard_stops_real_connections(yahoo):
    with pytest.raises(fake_yahoo.RealConnection):
        curl_cffi.Curl().perform()
    with socket.socket() as own, pytest.raises(fake_yahoo.RealConnection):
        own.connect(None)


def test_adjusted_closes_sectors_and_inclusive_dates(yahoo):
    market = load("xom, AAPL,XOM", sectors=True, start="2010-01-04", end="2010-06-30")
    prices = yahoo.listings["XOM"].adjusted["2010-01-04":"2010-06-30"]
    assert market.assets == ["XOM", "AAPL"]
    assert market.opening == prices.index[0]
    assert list(market.dates) == list(prices.index[1:])
    np.testing.assert_allclose(market.relatives["XOM"], prices.values[1:] / prices.values[:-1])
    assert market.last_prices["XOM"] == pytest.approx(1.25 * prices.iloc[-1])
    assert market.sectors == {"XOM": "Energy", "AAPL": "Technology"}
    assert "survivorship" in codes(market)
    assert yf.config.debug.hide_exceptions is True


def test_a_second_run_asks_nothing_and_a_later_one_survives_a_dead_network(yahoo):
    first = load("AAPL,XOM", sectors=True)
    yahoo.requests.clear()
    assert fingerprint(load("AAPL,XOM", sectors=True)) == fingerprint(first)
    assert yahoo.requests == []
    yahoo.now += pd.Timedelta(days=9)
    load("AAPL,XOM", offline=True)
    load("AAPL,XOM", end="2010-12-31")
    assert yahoo.requests == []
    yahoo.dead = True
    later = load("AAPL,XOM", sectors=True)
    assert (fingerprint(later), later.sectors) == (fingerprint(first), first.sectors)
    assert "stale-cache" in codes(later)
    assert yahoo.pauses == []


def test_an_update_replaces_the_history_and_invents_no_jump(yahoo):
    listing = yahoo.add("DIV", last="2011-01-31")
    listing.adjusted[:] = 100.0
    assert load("DIV").dates[-1] == pd.Timestamp("2010-12-31")
    listing.adjusted[:] = 90.0
    yahoo.now += pd.Timedelta(days=30)
    market = load("DIV")
    assert market.dates[-1] == pd.Timestamp("2011-01-31")
    assert (market.relatives["DIV"] == 1).all()


def test_an_old_download_beside_a_new_one_is_not_a_delisting(yahoo):
    for ticker in ("OLD", "NEW"):
        yahoo.add(ticker, last="2011-02-28")
    load("OLD")
    yahoo.now += pd.Timedelta(days=60)
    load("NEW")
    market = load("OLD,NEW", offline=True)
    assert market.priced.all()
    assert market.dates[-1] == pd.Timestamp("2010-12-31")
    assert "stale-cache" in codes(market)


def test_todays_bar_is_kept_only_after_the_close(yahoo):
    yahoo.add("LIVE", last="2011-01-03")
    yahoo.now = pd.Timestamp("2011-01-03 15:00", tz="America/New_York")
    assert load("LIVE").dates[-1] == pd.Timestamp("2010-12-31")
    yahoo.now += pd.Timedelta(hours=2)
    assert load("LIVE").dates[-1] == pd.Timestamp("2011-01-03")


def test_markets_join_on_the_local_date_and_currencies_are_named(yahoo):
    yahoo.add("7203.T", zone="Asia/Tokyo", currency="JPY")
    yahoo.add("VOD.L", zone="Europe/London", currency="GBp")
    market = load("AAPL,7203.T,VOD.L", currency="local")
    assert market.priced.all()
    assert market.currencies == {"AAPL": "USD", "7203.T": "JPY", "VOD.L": "GBp"}
    assert "mixed-currencies" in codes(market)


def test_every_unknown_ticker_is_named_and_the_rest_are_cached(yahoo):
    with pytest.raises(InputError, match=r"no prices for NOPE, NIX, NADA\."):
        load("NOPE,AAPL,NIX,NADA")
    assert yahoo.pauses == []
    assert load("AAPL", offline=True).assets == ["AAPL"]


def test_a_rate_limit_stops_the_run_which_then_resumes(yahoo):
    yahoo.faults["XOM"] = [429] * 100
    with pytest.raises(InputError, match=r"rate limit.*1 of 3.*XOM, CVX.*resume"):
        load("AAPL,XOM,CVX")
    assert yahoo.pauses == [1, 2, 4]
    yahoo.faults.clear()
    yahoo.requests.clear()
    assert load("AAPL,XOM,CVX").assets == ["AAPL", "XOM", "CVX"]
    assert not any("AAPL" in path for path in yahoo.requests)


@pytest.mark.parametrize("status", [401, 429, 500, 503])
def test_a_passing_fault_is_retried_and_a_lasting_one_is_not_blamed_on_the_ticker(yahoo, status):
    yahoo.faults = {"AAPL": [status] * 4, "XOM": [status] * 100}
    assert load("AAPL").periods == len(yahoo.listings["AAPL"].adjusted) - 1
    with pytest.raises(InputError, match="rate limit" if status == 429 else "faulty reply"):
        load("XOM")


def test_a_dead_network_and_an_empty_cache(yahoo):
    yahoo.dead = True
    with pytest.raises(InputError, match="network"):
        load("AAPL")
    with pytest.raises(InputError, match="without --offline"):
        load("AAPL", offline=True)


def test_sectors_fall_away_for_funds_and_failures_and_can_be_skipped(yahoo):
    yahoo.add("SPY", instrument="ETF")
    assert load("AAPL,XOM").sectors is None
    with_fund = load("AAPL,SPY", sectors=True)
    assert with_fund.sectors is None
    assert "no-sectors" in codes(with_fund)
    assert not any("quoteSummary" in path for path in yahoo.requests)
    yahoo.faults["info"] = [429] * 100
    failed = load("AAPL,XOM", sectors=True)
    assert failed.sectors is None
    assert "no-sectors" in codes(failed)


def test_bad_closes_are_refused_and_dividends_are_added_to_unadjusted_ones(yahoo):
    yahoo.listings["AAPL"].adjusted["2010-03-01"] = -1
    with pytest.raises(InputError, match=r"AAPL.*2010-03-01"):
        load("AAPL")
    raw = yahoo.add("RAW", close_over_adjusted=1, dividends={pd.Timestamp("2010-03-01"): 0.5})
    before, after = raw.adjusted["2010-02-26":"2010-03-01"]
    assert load("RAW").relatives["RAW"]["2010-03-01"] == pytest.approx(after / (before - 0.5))
    accepted = load("RAW", accept_yahoo=True)
    assert accepted.relatives["RAW"]["2010-03-01"] == pytest.approx(after / before)
    assert "no-dividends" in codes(accepted)


def test_a_damaged_cache_is_downloaded_again(yahoo):
    first = load("AAPL")
    [path] = cache.folder().iterdir()
    path.write_bytes(path.read_bytes()[:500])
    assert fingerprint(load("AAPL")) == fingerprint(first)


def test_readers_never_see_a_half_written_history(yahoo):
    load("AAPL")
    history = cache.load_history("AAPL")

    def write_and_read(_):
        cache.save_history("AAPL", history)
        return cache.load_history("AAPL").prices.equals(history.prices)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(write_and_read, range(24)))
    assert len(list(cache.folder().iterdir())) == 1


def test_a_copied_universe_keeps_its_rows_in_order(yahoo, tmp_path):
    path = tmp_path / "mine.csv"
    run("--copy", "regions", "--out", path)
    assert read_groups(path) == read_groups(universe_file("regions"))
    with pytest.raises(InputError, match="exists"):
        run("--copy", "regions", "--out", path)
    path.write_text("asset,group\nXOM,b\nmsft,a\nCVX,b\nAAPL,a\n")
    market = load(f"@{path}", sectors=True)
    assert market.assets == ["XOM", "MSFT", "CVX", "AAPL"]
    assert market.sectors == {"XOM": "b", "MSFT": "a", "CVX": "b", "AAPL": "a"}


@pytest.mark.parametrize("name", UNIVERSES)
def test_ready_universes_are_as_described(name):
    sizes = [len(assets) for assets in read_groups(universe_file(name)).values()]
    assert len(set(sizes)) == 1
    assert sum(sizes) == int(UNIVERSES[name].split()[0])


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("tickers", ["AAPL,NA", "NAV"])
def test_saved_prices_read_back_the_same(yahoo, tmp_path, tickers, suffix):
    yahoo.add("NA", first="2010-11-01")
    yahoo.add("NAV")
    path = tmp_path / f"prices.{suffix}"
    result = run(*tickers.split(","), "--start", "2010-10-01", "--out", path, "--no-sectors")
    assert "survivors" in result.stderr
    saved, direct = load_market([path], ReadingOptions()), load(tickers, start="2010-10-01")
    pd.testing.assert_frame_equal(saved.relatives, direct.relatives, rtol=1e-14, check_freq=False)


@pytest.mark.parametrize("text", ["", "=1+1", "AAPL,../x", "-A1", "AAPL,@regions"])
def test_text_that_is_no_ticker_is_never_sent_or_saved(yahoo, text):
    with pytest.raises(InputError, match="ticker"):
        load(text)
    assert yahoo.requests == []


def test_download_replaces_only_a_file_of_the_same_tickers(yahoo, tmp_path):
    out = tmp_path / "prices.csv"
    assert run("AAPL", "--out", out).exit_code == 0
    assert run("AAPL", "MSFT", "--out", out).exit_code == 0
    before = out.read_bytes()
    with pytest.raises(InputError, match="holds something other"):
        run("XOM", "--out", out)
    assert out.read_bytes() == before


def test_a_saved_file_keeps_mixed_currencies_apart(yahoo, tmp_path):
    yahoo.add("VOD.L", currency="GBp")
    run("AAPL", "VOD.L", "--out", tmp_path / "prices.csv")
    with pytest.raises(InputError, match="--currency local"):
        load_market([tmp_path / "prices.csv"], ReadingOptions())
    saved = load_market([tmp_path / "prices.csv"], ReadingOptions(currency="local"))
    assert saved.currencies == {"AAPL": "USD", "VOD.L": "GBp"}
    np.testing.assert_allclose(saved.relatives, load("AAPL,VOD.L", currency="local").relatives)
