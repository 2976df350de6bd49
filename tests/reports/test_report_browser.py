"""The report in headless Chromium."""

import json
import os
import shutil
from contextlib import contextmanager
from functools import reduce
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from report_runs import HOSTILE, LONG, prices, run

import mtportfolio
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
# Plotly writes every digit where it cannot read a format, as it cannot "+.1f" before version 7.
UNROUNDED = r"""() => [...document.querySelectorAll('.plot text')]
    .map(label => label.textContent)
    .filter(text => /\.\d{10}/.test(text))"""
CELLS = """table => [...table.tBodies[0].rows].flatMap(row => [...row.cells].slice(1).map(cell => [
    row.querySelector('span').textContent,
    table.tHead.rows[0].cells[cell.cellIndex].textContent,
    cell.textContent.trim(),
]))"""

# Scrolls each figure's table as far as it takes, and gives those that are still cut or covered.
HIDDEN = """() => [...document.querySelectorAll('td > span')]
    .filter(text => text.offsetParent && text.textContent)
    .filter(text => {
        const frame = text.closest('.scroll'), box = one => one.getBoundingClientRect();
        frame.scrollLeft += box(text).right - (box(frame).left + frame.clientWidth) + 1;
        const name = box(text.closest('tr').cells[0]);
        return box(text).left < name.right || box(text).right > box(frame).right + 0.5;
    })
    .map(text => [text.closest('figure').dataset.name, text.textContent])"""
KEYS = {
    "Final wealth": "final_wealth",
    "Edge": "edge",
    "95% interval": "edge_low",
    "CAGR": "cagr",
    "Sharpe": "sharpe",
    "Max drawdown": "max_drawdown",
    "No lag (idealised)": "no_lag_wealth",
    "Deflated Sharpe over benchmark": "deflated_sharpe_vs_benchmark",
    "Break-even fee, bp": "break_even_fee_bps",
    "Turnover a year": "turnover",
    "Fees paid": "fees_paid",
    "Within groups": "edge_within",
    "Between groups": "edge_between",
    "Top asset before costs": "top_asset.share",
    "Without learning": "equal_slots_wealth",
    "Last σ": "sigma",
    "Last b": "b",
    "Regret": "regret.total",
}  # The other headings are their own keys.
RANGES = "['xaxis', 'yaxis'].map(name => plot._fullLayout[name].range)"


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
    def opened(*runs, width=1280, touch=False):
        file, faults = tmp_path / "report.html", []
        file.write_text(render(runs), encoding="utf-8")
        size = {"width": width, "height": 800}
        with browser.new_context(viewport=size, offline=True, has_touch=touch) as context:
            page = context.new_page()
            page.on("console", lambda said: said.type == "error" and faults.append(said.text))
            page.on("pageerror", faults.append)
            page.on("request", lambda asked: faults.append(asked.url))
            page.goto(file.as_uri())
            settle(page)
            yield page
        assert [one for one in faults if not str(one).startswith(("data:", "blob:"))] == [
            file.as_uri()
        ]

    return opened


def settle(page):
    page.wait_for_selector("body[aria-busy=false]")
    assert page.locator(".js-plotly-plot").count() > 0
    assert page.evaluate(UNDRAWN) == []
    assert page.evaluate(UNROUNDED) == []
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


def winner(data):
    entries = data.summary["strategies"]
    held = [label for label, entry in entries.items() if not entry["hindsight"]]
    return max(held, key=lambda label: entries[label]["final_wealth"])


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
    for label, title, text in (cell for table in tables for cell in table):
        key = KEYS.get(title, title.lower().replace(" ", "_"))
        path = key.split(".")
        value = reduce(lambda part, name: (part or {}).get(name), path, entries[label])
        if key.startswith("edge") and value is not None:
            value *= 100
        assert is_written(text, value), (label, key, text, value)
    assert {day for _, day, _ in ends} == {run("backtest").summary["end"]}
    assert {name.removesuffix(" (hindsight)"): end for name, _, end in ends} == pytest.approx(
        {label: entry["final_wealth"] for label, entry in entries.items()}
    )
    assert is_written(worst, entries[winner(run("backtest"))]["max_drawdown"])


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


def test_every_figure_can_be_wholly_seen_beside_long_names(opened):
    for runs in (["long names"], ["windows", "late listings", "sweep"]):
        with opened(*map(run, runs)) as page:
            for width in (1280, 1024, 390):
                page.set_viewport_size({"width": width, "height": 800})
                settle(page)
                assert page.locator("td > span:visible").count() > 200
                assert page.evaluate(HIDDEN) == []
                frame = page.locator('[data-name="next_weights"]:visible .scroll')
                assert frame.evaluate("frame => frame.scrollWidth <= frame.clientWidth")


def test_names_that_differ_in_the_middle_are_told_apart_in_a_map(opened):
    with opened(run("long names")) as page:
        chart = page.locator('[data-name="weights"]:visible')
        ticks = chart.locator(".ytick text")
        assert len(set(ticks.all_text_contents())) == ticks.count() >= len(LONG)
        chart.scroll_into_view_if_needed()
        area = chart.locator(".nsewdrag").bounding_box()
        for name, word in zip(LONG, ("Stock", "Bond"), strict=False):
            tick = ticks.filter(has_text=word).bounding_box()
            page.mouse.move(area["x"] + area["width"] / 2, tick["y"] + tick["height"] / 2, steps=2)
            label = chart.locator(".hovertext", has_text=word)
            label.wait_for()  # Plotly draws at most one label in 50 ms.
            assert " ".join(label.locator("tspan.line").all_text_contents()).startswith(name)


def test_a_zoom_fits_the_height_and_lasts(opened):
    with opened(run("backtest")) as page:
        chart = page.locator('[data-name="wealth"]')
        chart.get_by_text("Drag across to zoom").scroll_into_view_if_needed()
        whole, area = drawn(page, "wealth", RANGES), chart.locator(".nsewdrag").bounding_box()
        middle = area["y"] + area["height"] / 2
        page.mouse.move(area["x"] + 0.1 * area["width"], middle)
        page.mouse.down()
        page.mouse.move(area["x"] + 0.3 * area["width"], middle + 30, steps=3)
        page.mouse.up()
        chart.get_by_role("button", name="Show all").wait_for()
        dates, heights = drawn(page, "wealth", RANGES)
        wealth = run("backtest").wealth(run("backtest").growth).loc[dates[0] : dates[1]]
        assert len(wealth) == pytest.approx(0.2 * 600, abs=4)
        low, high = np.log10([wealth.min(axis=None), wealth.max(axis=None)])
        assert heights[0] < low < high < heights[1] < heights[0] + 1.25 * (high - low)

        press(page, "Linear")
        press(page, "bcrp (hindsight)")
        page.set_viewport_size({"width": 1000, "height": 800})
        settle(page)
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        kept, heights = drawn(page, "wealth", RANGES)
        assert kept == dates
        rest = wealth.drop(columns="bcrp")
        assert heights == pytest.approx([rest.min(axis=None), rest.max(axis=None)], rel=0.03)

        page.evaluate("dispatchEvent(new Event('afterprint'))")
        settle(page)
        chart.locator(".nsewdrag").dblclick(force=True, delay=20)
        chart.get_by_role("button", name="Show all").wait_for(state="hidden")
        assert drawn(page, "wealth", RANGES)[0] == whole[0]


@pytest.mark.parametrize("name", ["wealth", "weights"])
def test_a_touch_screen_zooms_with_buttons(opened, name):
    with opened(run("turns"), width=390, touch=True) as page:

        def after(button):
            chart = page.locator(f'[data-name="{name}"]:visible')
            chart.get_by_role("button", name=button).tap()
            ends = np.array(drawn(page, name, RANGES)[0], "datetime64[s]")
            return (ends - first) / (last - first)

        first, last = np.array(drawn(page, name, RANGES)[0], "datetime64[s]")
        assert after("Zoom in") == pytest.approx([0.25, 0.75], abs=1e-3)
        assert after("Move right") == pytest.approx([0.5, 1], abs=1e-3)
        assert after("Move right") == pytest.approx([0.5, 1], abs=1e-3)
        assert after("Zoom out") == pytest.approx([0, 1], abs=1e-3)


def test_a_saved_picture_has_a_title_and_a_legend(opened):
    with opened(run("hostile")) as page:
        press(page, HOSTILE[3])
        page.evaluate(
            """() => {
                const save = Plotly.downloadImage;
                Plotly.downloadImage = async (figure, options) => {
                    const asText = {...options, format: 'svg', imageDataOnly: true};
                    window.svg = await Plotly.toImage(figure, asText);
                    return save(figure, options);
                };
            }"""
        )
        with page.expect_download() as download:
            press(page, "Save as a picture", '[data-name="wealth"]')
        assert download.value.suggested_filename == "wealth.png"
        assert download.value.path().read_bytes().startswith(b"\x89PNG")
        texts = [one.strip() for one in ElementTree.fromstring(page.evaluate("svg")).itertext()]
    assert {"Wealth after costs", HOSTILE[1], "buy-and-hold"} <= set(texts)
    assert any(text.startswith("Backtest on data") for text in texts)
    assert HOSTILE[3] not in texts


def test_the_answers_are_on_the_first_screen_and_a_sweep_keeps_its_key(opened):
    with opened(run("backtest")) as page:
        assert page.locator(".answer h3").all_inner_texts() == [
            *("Who won?", "Could it be luck?", "Did sharing help?")
        ]
        names = page.locator(".glossary")
        assert {"mt-eg", "it-eg", "st-eg"} <= set(names.locator("b").all_inner_texts())
        assert names.evaluate("names => names.getBoundingClientRect().bottom") < 600
    with opened(run("sweep")) as page:
        assert page.locator('[data-name="surface_cagr"]:visible .colorbar').count() == 1


def test_a_map_of_slots_names_every_task(opened):
    tasks = {f"technology and media {k}": list("ABCDEFGHIJKL")[k::6] for k in range(6)}
    data = mtportfolio.backtest(
        prices(60, "ABCDEFGHIJKL"), "mt-eg", tasks=tasks, slots="styles"
    )._data()
    with opened(data) as page:
        ticks = page.locator('[data-name="slot_growth"] .xtick text:visible')
        shown = ticks.evaluate_all(
            "all => all.filter(t => getComputedStyle(t).opacity > 0).map(t => t.textContent)"
        )
        assert sorted(shown) == sorted(tasks)


def test_the_zoom_and_the_scale_outlast_a_change_of_view(opened):
    with opened(run("backtest")) as page:
        whole = drawn(page, "wealth", RANGES)[0]
        press(page, "Zoom in", '[data-name="wealth"]')
        press(page, "Linear")
        dates = drawn(page, "wealth", RANGES)[0]
        press(page, "Against the benchmark")
        assert drawn(page, "relative_wealth", RANGES)[0] == dates != whole
        assert drawn(page, "relative_wealth", "plot._fullLayout.yaxis.type") == "linear"
        assert page.locator(".scales [aria-pressed=true]:visible").inner_text() == "Linear"
        press(page, "Show all", '[data-name="relative_wealth"]')
        press(page, "Absolute")
        assert drawn(page, "wealth", RANGES)[0] == whole

        press(page, "Zoom in", '[data-name="weights"]:visible')
        dates = drawn(page, "weights", RANGES)[0]
        choose(page, "Strategy", "bcrp (hindsight)")
        assert drawn(page, "weights", RANGES)[0] == dates


def test_the_page_opens_on_the_winner_and_prints_every_strategy(opened):
    data = run("backtest")
    assert winner(data) != next(iter(data.summary["strategies"]))
    with opened(data) as page:
        views = page.locator(":is(#risk, #holdings) > .switch > .option:visible")
        names = "views => views.map(view => view.dataset.option)"
        assert views.evaluate_all(names) == [winner(data)] * 2
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        for medium in ("print", "screen"):  # As Chrome does before it counts the pages
            page.emulate_media(media=medium)
            page.evaluate("new Promise(requestAnimationFrame)")
        assert views.count() == 2 * len(data.summary["strategies"])
        assert page.evaluate(UNDRAWN) == []


def test_a_wide_table_is_printed_whole_and_points_can_be_told_apart(opened):
    field = [f"eg:eta={eta}" for eta in range(1, 26)]
    data = mtportfolio.compare(prices(530), field, windows=1, study=False)._data()
    with opened(data) as page:
        markers = drawn(page, "edges", "plot.data.map(one => one.marker.color + one.marker.symbol)")
        assert len(set(markers)) == len(field)
        swatches = page.locator('[data-name="edges"] .legend svg')
        assert len(set(swatches.evaluate_all("all => all.map(one => one.innerHTML)"))) == len(field)
        page.emulate_media(media="print")
        page.wait_for_selector(".printing")
        heads = page.locator('[data-name="spans"] thead th:visible')
        assert set(field) <= set(heads.all_inner_texts())
        edge = "all => Math.max(...all.map(one => one.getBoundingClientRect().right))"
        assert page.locator("th:visible").evaluate_all(edge) <= 701
        page.emulate_media(media="screen")
        page.wait_for_selector("html:not(.printing)")
        assert page.locator('[data-name="spans"] table').count() == 1


def saved_csv(page, name):
    with page.expect_download() as download:
        press(page, "Save as CSV", f'[data-name="{name}"]:visible')
    return pd.read_csv(download.value.path(), index_col=0)


def test_each_table_can_be_saved_with_its_numbers_and_its_names_as_text(opened):
    names = ["=1+1", 'a "σ", b']
    result = mtportfolio.backtest(prices(300), dict(zip(names, ["eg", "olmar"], strict=True)))
    with opened(result._data(True), width=375) as page:
        assert page.locator("figure.table").count() == page.locator("button.csv").count()
        headline = saved_csv(page, "headline")
        years = saved_csv(page, "yearly_returns")
    safe = ["'=1+1", names[1]]
    entries = [result.summary["strategies"][name] for name in names]
    for title, key in (("Final wealth", "final_wealth"), ("95% interval, high", "edge_high")):
        assert headline.loc[safe, title].tolist() == pytest.approx([one[key] for one in entries])
    assert years.index.tolist() == [2001, 2002]
    np.testing.assert_allclose(years[safe], result.calendar_returns("yearly"))


@pytest.fixture(scope="module")
def saver():
    table = prices(300, [f"=Fund </script> {number}" for number in range(42)])
    strategies = ["ucrp", "momentum:days=126,top=0.3,rebalance=monthly", "eg:eta=0.5"]
    return mtportfolio.backtest(table, strategies, initial=100_000, flows="500/monthly")


def test_a_download_has_every_row_and_a_sum_of_rows_is_not_sorted_among_them(opened, saver):
    with opened(saver._data(True)) as page:
        choose(page, "Strategy", "ucrp")
        saved = saved_csv(page, "contributions")
        table = page.locator('[data-name="contributions"]:visible')
        for _ in range(2):
            table.locator("thead button").last.click()
            assert "other assets" in table.locator("tbody th").last.inner_text()
    gains = saver.contributions("ucrp")["money_gain"].iloc[:42]
    assert len(saved) == 43
    np.testing.assert_allclose(saved.loc["'" + gains.index, "Gain, in money"], gains)


# Scrolls a table a little at a time, and gives the figures of which only a part could be read.
PARTLY_READ = """async frame => {
    const found = [], box = one => one.getBoundingClientRect();
    for (let left = 0; left < frame.scrollWidth - frame.clientWidth + 17; left += 17) {
        frame.scrollLeft = left;
        await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
        for (const text of frame.querySelectorAll('td > span')) {
            const edges = [box(text.closest('tr').cells[0]).right, box(frame).right];
            const isCut = edges.some(x => box(text).left < x - 1 && box(text).right > x + 1);
            const isClear = getComputedStyle(text).color == 'rgba(0, 0, 0, 0)';
            if (isCut != isClear) found.push(text.textContent);
        }
    }
    return found;
}"""


def test_a_phone_shows_no_part_of_a_figure_and_says_what_scrolls(opened, saver):
    with opened(saver._data(True), width=390) as page:
        balance = page.locator('figure.table[data-name="balance"]')
        assert balance.locator(".scroll").evaluate(PARTLY_READ) == []
        assert "sideways" in balance.locator(".hint").inner_text()
        choose(page, "Strategy", "ucrp")
        assert "42" in page.locator('[data-name="next_weights"]:visible .hint').inner_text()


def test_a_printed_sentence_keeps_to_its_own_table(opened, saver):
    with opened(saver._data(True)) as page:
        page.emulate_media(media="print")
        openings = page.locator("#attribution .option > p:first-child")
        breaks = openings.evaluate_all("all => all.map(one => getComputedStyle(one).breakAfter)")
        assert breaks == ["avoid"] * 3


def test_a_long_label_on_a_card_breaks_at_its_joints(opened):
    label = "momentum:days=126,top=0.3,rebalance=monthly"
    result = mtportfolio.backtest(prices(300), label, benchmark=label, initial=1000)
    line_ends = """card => {
        const ends = [], range = new Range(), texts = document.createTreeWalker(card, 4);
        let last;
        while (texts.nextNode()) {
            [...texts.currentNode.data].forEach((letter, k) => {
                range.setStart(texts.currentNode, k);
                range.setEnd(texts.currentNode, k + 1);
                const top = range.getBoundingClientRect().top;
                if (last && letter != ' ' && top > last.top + 5) ends.push(last.letter);
                last = {letter, top: letter == ' ' ? last?.top : top};
            });
        }
        return ends;
    }"""
    with opened(result._data(True), width=540) as page:
        ends = page.locator(".answer p", has_text=label).first.evaluate(line_ends)
    assert set(ends) & set(":,=")
    assert set(ends) <= set(" :,=-")


def test_the_signals_verdict_is_on_the_first_screen(opened):
    with opened(run("mandate")) as page:
        card = page.locator(".answer", has_text="Which signals work?")
        assert card.locator("b").inner_text() == "0 of 1."
        assert card.evaluate("card => card.getBoundingClientRect().bottom") < 800
        saved = saved_csv(page, "ic_by_horizon").loc["trend"]
    signal = run("mandate").summary["signals"]["trend"]
    high = signal["ic_by_horizon"]["5"] + signal["ic_margin_by_horizon"]["5"]
    assert saved["5 periods, high"] == pytest.approx(high)
