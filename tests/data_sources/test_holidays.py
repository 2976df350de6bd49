"""Exchanges' holidays, up to and past the last day that exchange_calendars knows."""

import exchange_calendars
import numpy as np
import pandas as pd
import pytest

import mtportfolio
from mtportfolio.market.clock import clock_of
from mtportfolio.notices import collecting
from mtportfolio.prepare.holidays import calendar_of, coming_holidays


def clock(days):
    return clock_of(mtportfolio.load(pd.DataFrame({"A": 10.0 + np.arange(len(days))}, days)), None)


def holidays(code, days):
    with collecting() as notices:
        found = coming_holidays(code, clock(days), 1, None)
    weekdays = [day for day in np.array(found, "datetime64[D]") if np.is_busday(day)]
    return list(map(str, weekdays)), {notice.code for notice in notices}


def test_memorial_day_is_seen_coming():
    assert holidays("xnys", pd.bdate_range(end="2021-05-27", periods=5)) == (["2021-05-31"], set())


@pytest.mark.parametrize("code", ["XBOM", "XSHG", "XSES"])
@pytest.mark.parametrize("days_past", [-3, 40, 800])
def test_prices_past_the_end_of_a_calendar_get_a_notice(code, days_past):
    end = exchange_calendars.get_calendar(code, "2022-01-03", "2022-01-31").bound_max()
    days = pd.bdate_range(end=end + pd.Timedelta(days=days_past), periods=3)
    found, codes = holidays(code, days)
    assert codes == {"calendar-ends"}
    assert all(pd.Timestamp(day) <= end for day in found)


def test_an_exchange_is_known_by_the_part_of_the_year_that_its_calendar_covers():
    end = exchange_calendars.get_calendar("XBOM", "2022-01-03", "2022-01-31").bound_max()
    sessions = exchange_calendars.get_calendar("XBOM", f"{end.year}-01-01", end).sessions
    later = pd.bdate_range(end + pd.Timedelta(days=1), periods=20)
    assert calendar_of(clock(sessions.append(later))) == "XBOM"
