"""The report in headless Chromium."""

import json
import os
import shutil
from contextlib import contextmanager
from functools import reduce

import pytest
from report_runs import HOSTILE, run

from mtportfolio.reports.report import render
from mtportfolio.storage import store

QUIET = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run"),
]
UNDRAWN = """() => [...document.querySelectorAll('.plot')]
    .filter(plot => plot.offsetParent)
    .filter(plot => !plot.querySelector('.js-line[d*=L], .point, .hm image'))
    .map(plot => plot.parentElement.dataset.name)"""
CELLS = """table => [...table.tBodies[0].rows].flatMap(row => [...row.cells].slice(1).map(cell => [
    row.querySelector('span').textContent,
    table.tHead.rows[0].cells[cell.cellIndex].dataset.key,
    cell.textContent.trim(),
]))"""


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"The browser tests need {what}.")


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        lacking("the playwright package")
    if (path := shutil.which("chromium")) is None:
        lacking("`chromium` on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page, and fails on any message, error or request that it makes."""

    @contextmanager
    def opened(*runs, width=1280):
        file, faults = tmp_path / "report.html", []
        file.write_text(render(runs), encoding="utf-8")
        with browser.new_context(viewport={"width": width, "height": 800}, offline=True) as context:
            page = context.new_page()
            page.on("console", lambda said: said.type == "error" and faults.append(said.text))
            page.on("pageerror", faults.append)
            page.on("request", lambda asked: faults.append(asked.url))
            page.goto(file.as_uri())
            settle(page)
            yield page
        assert [one for one in faults if not str(one).startswith("data:")] == [file.as_uri()]

    return opened


def settle(page):
    page.wait_for_selector("body[aria-busy=false]")
    assert page.locator(".js-plotly-plot").count() > 0
    assert page.evaluate(UNDRAWN) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def press(page, name, within="main"):
    page.locator(within).get_by_role("button", name=name, exact=True).first.click()
    settle(page)


def choose(page, label, option):
    page.locator(f'[data-label="{label}"] > label select:visible').first.select_option(option)
    settle(page)


def drawn(page, name, expression):
    plot = page.locator(f'figure[data-name="{name}"] .plot:visible')
    return plot.evaluate(f"plot => {expression}")


def curves(page, name):
    return drawn(page, name, "plot.data.filter(one => one.visible).map(one => one.name)")


def is_written(text, value):
    """Whether a cell's text is this figure, to the digits that it shows."""
    if text in ("> 0.99", "< 0.01"):
        return value > 0.99 if text[0] == ">" else value < 0.01
    if worded := {"-": [None], "no edge": [0], "over 1,000": [None], "∞": [None]}.get(text):
        return value in worded
    number = text.split(" to ")[0].split()[-1].replace(",", "")
    digits = len(number.rstrip("%").partition(".")[2])
    scale = 100 if number.endswith("%") else 1
    return abs(float(number.rstrip("%")) - scale * value) <= 0.5001 * 10**-digits


def test_the_numbers_are_those_of_summary_json(opened, tmp_path):
    store.save(run("backtest"), tmp_path)
    entries = json.loads((tmp_path / "summary.json").read_bytes())["strategies"]
    with opened(store.load(tmp_path)) as page:
        tables = [
            page.locator(f'[data-name="{name}"] table').evaluate(CELLS)
            for name in (
                "headline",
                "deflated",
                "costs",
                "attribution",
                "yardsticks",
                "risk",
                "learning",
            )
        ]
        ends = drawn(page, "wealth", "plot.data.map(one => [one.name, one.x.at(-1), one.y.at(-1)])")
        worst = page.locator('[data-name="worst_drawdowns"]:visible tbody th').first.inner_text()
    assert all(tables)
    for label, key, text in (cell for table in tables for cell in table):
        path = key.replace("log_wealth", "final_wealth").split(".")
        value = reduce(lambda part, name: (part or {}).get(name), path, entries[label])
        if key.startswith("edge") and value is not None:
            value *= 100
        assert is_written(text, value), (label, key, text, value)
    assert {day for _, day, _ in ends} == {run("backtest").summary["end"]}
    assert {name.removesuffix(" (hindsight)"): end for name, _, end in ends} == pytest.approx(
        {label: entry["final_wealth"] for label, entry in entries.items()}
    )
    assert is_written(worst, entries["mt-eg"]["max_drawdown"])


def test_the_controls_work(opened):
    with opened(run("backtest")) as page:
        press(page, "Linear")
        assert drawn(page, "wealth", "plot._fullLayout.yaxis.type") == "linear"
        press(page, "Against the benchmark")
        flat = "plot.data.find(one => one.name == 'buy-and-hold').y.every(y => y == 1)"
        assert drawn(page, "relative_wealth", flat)

        assert "ucrp" in curves(page, "drawdown")
        press(page, "ucrp")
        assert "ucrp" not in curves(page, "drawdown") + curves(page, "relative_wealth")

        table = page.locator('[data-name="headline"]')
        entries = run("backtest").summary["strategies"]
        rising = sorted(entries.keys() - {"bcrp"}, key=lambda label: entries[label]["sharpe"])
        for order in (rising[::-1], rising):
            table.get_by_role("button", name="Sharpe").first.click()
            assert table.locator("tbody th > span").all_inner_texts() == [*order, "bcrp"]

        choose(page, "Strategy", "it-eg")
        press(page, "group-2", "#holdings")
        titles = page.locator("h3:visible").all_inner_texts()
        assert {"it-eg, by asset", "Wealth of it-eg by task", "group-2, by slot"} <= set(titles)

        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert drawn(page, "drawdown", "plot._fullLayout.width") == 700


def test_a_comparison_switches_markets_on_a_phone(opened):
    with opened(run("compare"), width=375) as page:
        assert page.locator('[data-name="markets"] tbody tr').count() == 9
        assert len(curves(page, "wealth")) <= 6
        press(page, "Choose from all 9")
        press(page, "bcrp (hindsight)")
        assert drawn(page, "wealth", "plot._fullLayout.xaxis.type") == "linear"
        press(page, "data", "#risk")
        assert drawn(page, "drawdown", "plot._fullLayout.xaxis.type") == "date"
        assert "bcrp (hindsight)" in curves(page, "wealth")


def test_unlike_runs_and_sweeps_draw_on_one_page(opened):
    kinds = ["sweep", "line sweep", "overflowing", "one task", "turns"]
    with opened(*map(run, kinds)) as page:
        press(page, "Sharpe", "#grid")
        press(page, "lag=0 (idealised)")
        assert drawn(page, "surface_sharpe", "plot.data[0].z.flat().length") == 6
        for name in page.locator(".facts li").all_inner_texts()[1:]:
            choose(page, "Run", name)
        assert page.locator("h3:visible", has_text="Monday, by slot").count() == 1


def test_hostile_names_are_shown_as_typed(opened):
    with opened(run("hostile"), width=375) as page:
        assert page.evaluate("window.hacked") is None
        assert page.locator("main img").count() == 0
        legend = page.locator('[data-name="wealth"] .legend button').all_text_contents()
        assert {HOSTILE[1], HOSTILE[3]} <= set(legend)
        ticks = page.locator('[data-name="weights"]:visible .ytick text').all_text_contents()
        assert set(HOSTILE[2:]) <= set(ticks)
        hover = "Plotly.Fx.hover(plot, {xval: Date.parse('2001-05-01')})"
        drawn(page, "wealth", hover)
        label = page.locator('[data-name="wealth"] .hoverlayer text', has_text=HOSTILE[1])
        label.wait_for()
