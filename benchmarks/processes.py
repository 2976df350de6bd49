"""What a whole process takes, in time and memory. Unix only."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10  # In the unit of `ru_maxrss`


class Usage(NamedTuple):
    """What one process took."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def usage_of(*command: str | Path, folder: Path, **variables: str) -> Usage:
    """Run a command in a folder. If it fails, stop and show what it printed."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | variables, stdout=log, stderr=log
        )
        _, process.returncode, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if process.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{log.read()}")
    return Usage(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / _MEGABYTE)


def call_in_child(function: Callable[..., None], *arguments: object) -> None:
    """Keep a large piece of work out of this process, whose peak memory its children inherit."""
    child = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    child.start()
    child.join()
    if child.exitcode:
        sys.exit(child.exitcode)
