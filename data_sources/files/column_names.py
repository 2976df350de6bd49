"""What the columns of users' tables are called, and what each name means."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

from mtportfolio.errors import unknown

# Within a role, an earlier name is preferred when a table has two.
_SPELLINGS = {
    "date": """date dates tradedate tradingdate pricedate datadate caldt dlycaldt mthcaldt datetime
        timestamp dt observationdate asof asofdate datum handelstag fecha data dato päivämäärä tarih
        дата 日期 交易日期 日付 날짜 일자 day month yyyymm yyyymmdd week year time""",
    "period": "period periods t step round index no nr row obs n unnamed0",
    "asset": """permno ticker tickers symbol symbols asset assets tic tickersymbol stocksymbol
        instrument security stock code tscode stockcode secid securityid assetid ric isin cusip
        sedol wkn gvkey id symbole símbolo simbolo kürzel aktie wertpapier titre titolo activo ativo
        тикер 代码 股票代码 銘柄コード 종목코드 fund holding name company variable""",
    "adjusted": """adjclose adjustedclose closeadj closeadjusted adjusted adjprice adjustedprice
        adjustedclosingprice adjcloseprice adjustedcloseprice totalreturnindex schlusskursbereinigt
        totreturnindexgrossdvds
        bereinigterschlusskurs adjschluss clôtureajustée coursdeclôtureajusté cierreajustado
        fechamentoajustado chiusuraaggiustata 調整後終値 复权收盘价 수정종가""",
    "close": """close closelast closeprice closingprice closing pxlast pxclose lastprice price
        prices prc dlyprc mthprc prccd schluss schlusskurs zuletzt kurs preis clôture dernier cours
        prix cierre último precio fechamento preço chiusura prezzo slot slotkoers koers zamknięcie
        ostatnio stängningskurs kapanış şimdi закрытие цена 收盘 收盘价 收盤價 終値 종가""",
    "level": "last nav navpershare netassetvalue settle value level px",
    "return": "ret dlyret mthret totalreturn return returns dailyreturn monthlyreturn rendite",
    "relative": "relative relatives pricerelative grossreturn",
    "weight": "weight weights w targetweight allocation gewicht poids peso",
    "currency": "currency ccy curcd währung devise moneda valuta",
    "delisting": "dlret delret",
    "volume": """volume vol pxvolume dlyvol mthvol cshtrd sharestraded volumen wolumen объём 成交量
        出来高 거래량""",
    "traded": """dollarvolume valuetraded tradedvalue moneytraded tradingvalue dlyprcvol
        volume24h quotevolume quoteassetvolume 成交额 成交金额 売買代金 거래대금""",
    "market value": """marketvalue marketcap marketcaps mktcap mcap marketcapitalization
        marketcapitalisation dlycap mthcap""",
    "signal": "signal score",
    "rate": "rate yield exchangerate fxrate",
    "bar": """open high low openprice highprice lowprice pxopen pxhigh pxlow adjopen adjhigh adjlow
        vwap bid ask eröffnung erster hoch tief ouverture ouv haut bas plushaut plusbas apertura
        máximo mínimo abertura máxima mínima massimo minimo otwarcie najwyższy najniższy откр макс
        мин 开盘 开盘价 最高 最高价 最低 最低价 始値 高値 安値 시가 고가 저가""",
    "other": """dividends dividend stocksplits splits capitalgains change chg changepercent openint
        openinterest per turnover trades adjvolume divcash splitfactor dividendamount
        splitcoefficient prevclose previousclose retx shrout cfacpr sharesoutstanding netassets
        totalnetassets aum exdividend exdividends premiumdiscount repaired umsatz variation var""",
}
PRICES = ("adjusted", "close", "level")
VALUES = (*PRICES, "return", "relative", "delisting")
EXTRAS = ("volume", "traded", "market value", "bar", "other")
FIELDS = (*VALUES, *EXTRAS)
CURRENCY_CODES = "USD|EUR|GBP|GBp|GBX|JPY|CHF|CAD|AUD|HKD|CNY|INR|KRW|SEK|NOK|DKK|PLN|BRL|ZAR"
_UNIT = re.compile(rf"^\d\. |(?<=\S)\s*[(\[](?![Aa]dj).*[)\]]$|[ _](in )?({CURRENCY_CODES})$")
_ADJUSTED = re.compile(r"(?i)\b(adj|adjusted|bereinigt\w*|ajust\w+)\b")
_INDICATOR = re.compile(r"(?i)(sma|ema|wma|ma|rsi|moving.?average)[ _(]*\d{1,3}d?\)?|macd")
_TICKER = re.compile(r"[A-Z\d^][A-Z\d.=_/-]{0,11}|[a-z]{1,2}|[A-Za-z_]+ ?\d+")
_ADJUSTED_FOR = re.compile(r"(?i)\b(div|dividends?|splits?|for|and)\b")


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A column's name without its case, accents, punctuation, numbering and unit."""
    letters = unicodedata.normalize("NFKD", _UNIT.sub("", name).casefold())
    return "".join(filter(str.isalnum, letters))


_KEYS = [(key(name), kind) for kind, names in _SPELLINGS.items() for name in names.split()]
_ROLES = dict(_KEYS)
_RANKS = {name: position for position, (name, _) in enumerate(_KEYS)}


@lru_cache(maxsize=4096)
def role(name: str) -> str | None:
    """What a column with this name holds, if the name is a known one."""
    rest, marks = _ADJUSTED.subn("", re.sub(r"[\W_]+", " ", name))
    if marks and _ROLES.get(key(_ADJUSTED_FOR.sub("", rest))) in PRICES:
        return "adjusted"
    return _ROLES.get(key(name))


def is_indicator(name: str) -> bool:
    """Whether a column is called after a figure that is computed from a price, such as SMA20."""
    return _INDICATOR.fullmatch(name) is not None


def could_be_ticker(name: str) -> bool:
    """Whether a name is written as tickers and other codes are, and not as a word."""
    return _TICKER.fullmatch(name) is not None


def columns_called(names: Mapping[int, str], heading: str) -> list[int]:
    """The columns with exactly this heading, or else with it in another case or punctuation."""
    if not heading:
        return []
    exact = [j for j, name in names.items() if name == heading]
    same_letters = [j for j, name in names.items() if name.casefold() == heading.casefold()]
    same_key = [j for j, name in names.items() if key(name) and key(name) == key(heading)]
    return exact or same_letters or same_key


def column_called(names: Mapping[int, str], heading: str, place: str) -> int:
    """The column that the user named."""
    found = columns_called(names, heading)
    if not found:
        raise unknown("column", heading, dict.fromkeys(filter(None, names.values())), f"in {place}")
    return found[0]


def spellings(kind: str) -> list[str]:
    """The names that have this role, best first."""
    return _SPELLINGS[kind].split()


def with_role(names: Mapping[int, str], *roles: str) -> list[int]:
    """The columns that have one of these roles, best first."""
    found = [j for j, name in names.items() if role(name) in roles]
    ranks = {j: _RANKS.get(key(names[j]), len(_KEYS)) for j in found}
    return sorted(found, key=lambda j: (roles.index(role(names[j]) or ""), ranks[j]))


def asset_and_field(name: str) -> tuple[str, str] | None:
    """The parts of a name such as `AAPL.Close`, `Adj Close_AAPL` or `('Close', 'AAPL')`."""
    if role(name):
        return None
    pairs = []
    for cut in re.finditer(r"[ ._,:|-]+", name):
        left = name[: cut.start()].strip("()' ")
        right = name[cut.end() :].strip("()' ")
        for asset, field in ((left, right), (right, left)):
            if asset and role(field) in FIELDS and key(asset) not in ("time", "date"):
                pairs.append((asset, field))
    return max(pairs, key=lambda pair: len(pair[1]), default=None)
