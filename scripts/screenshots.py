"""Write the manual's pictures of the report to docs/images. It needs Playwright and Chromium."""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
_FUND = "examples/fund/prices.csv --tasks examples/fund/groups.csv"
_SIGNALS = "--signal value=examples/fund/value.csv --signal noise=examples/fund/noise.csv"
_MANDATE = "--config examples/mandate.toml"
# Each picture's arguments to `backtest`, and the first and the last element that it shows
PICTURES = {
    "report": ("", ".top", '[data-name="wealth"]'),
    "slots": (f"{_FUND} {_SIGNALS} --slots none", "#slots", "#slots"),
    "capacity": (_MANDATE, "#capacity", "#capacity"),
    "index": (_MANDATE, "#index", "#index"),
}
_WIDTH = 1160
_COLOURS = 128
_MARGIN = 4  # Pixels below a picture that spans several elements


def picture(browser: Browser, report: Path, first: str, last: str) -> Image.Image:
    """A part of a page, with few enough colours to make a small file."""
    with browser.new_context(viewport={"width": _WIDTH, "height": 800}, offline=True) as context:
        page = context.new_page()
        page.goto(report.as_uri())
        page.wait_for_selector("body[aria-busy=false]")
        top = page.locator(first).bounding_box()
        end = page.locator(last).bounding_box()
        assert top is not None
        assert end is not None
        height = end["y"] + end["height"] - top["y"]
        if first != last:
            height += _MARGIN
        clip = {"x": 0, "y": top["y"] + 1, "width": _WIDTH, "height": height}
        taken = Image.open(io.BytesIO(page.screenshot(full_page=True, clip=clip)))
    return taken.convert("RGB").quantize(_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1)


def main() -> None:
    """Run each backtest once, and take its pictures."""
    images = ROOT / "docs" / "images"
    images.mkdir(exist_ok=True)
    runs: dict[str, Path] = {}
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, (arguments, first, last) in PICTURES.items():
            if arguments not in runs:
                out = Path(folder, name)
                runs[arguments] = out
                command = ["-m", "mtportfolio", "backtest", *arguments.split(), "--out", str(out)]
                subprocess.run([sys.executable, *command], cwd=ROOT, check=True)
            taken = picture(browser, runs[arguments] / "report.html", first, last)
            taken.save(images / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()
