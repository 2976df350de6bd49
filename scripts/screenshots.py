"""Write the tutorial's pictures of the report. It needs Playwright and Chromium.

Each picture is taken from the report of the last `backtest` command above it on the page.
"""

import io
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
TUTORIAL = ROOT / "docs" / "tutorial.md"
# The first and the last element that each picture shows
PARTS = {
    "report": (".top", '[data-name="wealth"]'),
    "slots": ("#slots", "#slots"),
    "capacity": ("#capacity", "#capacity"),
    "index": ("#index", "#index"),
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


def pictured_commands() -> Iterator[tuple[str, list[str]]]:
    """Each picture's name, and the words of the command above it."""
    text = TUTORIAL.read_text(encoding="utf-8").replace("\\\n", " ")
    command: list[str] = []
    for line in text.splitlines():
        if line.startswith("mtportfolio backtest"):
            command = shlex.split(line)
        elif image := re.search(r"\(images/(\w+)\.png\)", line):
            yield image[1], command


def main() -> None:
    """Run each pictured command, and take its picture."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, command in pictured_commands():
            out = Path(folder, name)
            subprocess.run([sys.executable, "-m", *command, "--out", out], cwd=ROOT, check=True)
            taken = picture(browser, out / "report.html", *PARTS[name])
            taken.save(TUTORIAL.parent / "images" / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()
