"""Run the `sh` and `python` blocks of the README and the docs as written, a page at a time.

Blocks marked `console` need a network, a second terminal or minutes of time, and are left out.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_page(page: Path) -> None:
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "UV_PROJECT": str(CHECKOUT)}
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(CHECKOUT / "examples", Path(scratch, "examples"))
        for language, runner in (("sh", ["bash", "-e"]), ("python", [sys.executable])):
            code = "".join(text for kind, text in blocks if kind == language)
            done = subprocess.run(
                [*runner, "-c", code], cwd=scratch, env=environment, capture_output=True, text=True
            )
            if done.returncode:
                sys.exit(f"An example in {page.name} failed:\n{done.stdout}{done.stderr}")
    print(f"{page.name}: {len(blocks)} examples ran in {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    pages = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
    for page in map(Path, sys.argv[1:] or pages):
        run_page(page)
