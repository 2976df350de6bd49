"""Environments for the programs that we are measured against, kept under `.envs/`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HOME = Path(__file__).resolve().parent / ".envs"


def environment(name: str, *requirements: str) -> Path:
    """The Python of an environment with these requirements, which uv makes on first use."""
    home = HOME / name
    wanted = "\n".join(requirements)
    ready = home / "ready"
    python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not ready.exists() or ready.read_text() != wanted:
        uv = shutil.which("uv")
        if not uv:
            sys.exit("The benchmarks install with uv: https://docs.astral.sh/uv/")
        print(f"Installing {name} into {home}", flush=True)
        quiet = ("--quiet", "--no-config")
        subprocess.run([uv, "venv", *quiet, "--clear", "-p", sys.executable, home], check=True)
        install = [uv, "pip", "install", *quiet, "--compile-bytecode", "-p", python]
        subprocess.run([*install, *requirements], check=True)
        ready.write_text(wanted)
    return python
