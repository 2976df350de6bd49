"""Progress bars on standard error, drawn only when it is a terminal or a notebook."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

_DELAY = 1.0  # Seconds. Work that ends sooner shows no bar.
_LOCK = threading.Lock()


@dataclass
class _Display:
    """The one display that all bars share, whether they are nested or in other threads."""

    bars: Any = None


_DISPLAY = _Display()


def _new_bars() -> Any:
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    return bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn("{task.completed:,.0f}/{task.total:,.0f}"),
        bars.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not (console.is_terminal or console.is_jupyter),
    )


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar by so many steps. Without a total the bar pulses."""
    with _LOCK:
        if _DISPLAY.bars is None:
            _DISPLAY.bars = _new_bars()
        bars = _DISPLAY.bars
        task = bars.add_task(label, total=total, visible=False)

    def show() -> None:
        with _LOCK:
            if task in bars.task_ids:
                bars.update(task, visible=True)
                bars.start()

    timer = threading.Timer(_DELAY, show)
    try:
        if not bars.disable:
            timer.start()
        yield lambda steps: bars.advance(task, steps)
    finally:
        timer.cancel()
        with _LOCK:
            bars.remove_task(task)
            if not bars.task_ids:
                _DISPLAY.bars = None
                if bars.live.is_started:
                    bars.stop()
