"""Replacing a run in its folder, so that no failure, kill or other process leaves half of one.

The folder stays itself, since it may be a mount point or a shell may be standing in it. So the work
is done inside it, under a lock, and every step is a rename:

1. The new run is written to `draft`.
2. The earlier run's files move to `old`.
3. `draft` is renamed `new`. From here on, the new run is the one that counts.
4. Its files move into the folder.

Whoever takes the lock next finishes step 4 if `new` is there, and otherwise undoes step 2.
`summary.json` leaves first and arrives last, so a folder that has one holds a whole run.
"""

import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
LOCK = ".mtportfolio.lock"
WORK = ".mtportfolio.saving"
_SUMMARY = "summary.json"
_WAIT_SECONDS = 600


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other saves out of a folder, which holds no unfinished one before or after."""
    from filelock import FileLock, UnixFileLock

    with FileLock(folder / LOCK, timeout=_WAIT_SECONDS) as lock:
        try:
            _recover(folder)
            yield
        finally:
            _recover(folder)
            # Only this kind leaves its file behind. It is safe to remove while it is held.
            if isinstance(lock, UnixFileLock):
                (folder / LOCK).unlink(missing_ok=True)


def new_draft(folder: Path) -> Path:
    """An empty folder inside a locked one, which lasts as long as the lock."""
    draft = folder / WORK / "draft"
    draft.mkdir(parents=True)
    return draft


def commit(folder: Path, earlier: Collection[str]) -> None:
    """Put a locked folder's draft in the place of the entries with these names."""
    work = folder / WORK
    draft = work / "draft"
    for path in draft.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:  # Some disks say that they are full only now.
                os.fsync(file.fileno())
    names = {*earlier, *os.listdir(draft)}
    (work / "old").mkdir()
    for path in reversed(_summary_last(folder.iterdir())):
        if path.name in names:
            path.rename(work / "old" / path.name)
    draft.rename(work / "new")
    _recover(folder)


def _summary_last(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: path.name == _SUMMARY)


def _recover(folder: Path) -> None:
    """Finish or undo a save. This can itself be cut short at any point, and run again."""
    work = folder / WORK
    whole = work / "new" if (work / "new").exists() else work / "old"
    if whole.exists():
        for path in _summary_last(whole.iterdir()):
            path.rename(folder / path.name)
    for path in (work / "old", work):  # While any of `old` is left, `new` must be too.
        if path.exists():
            shutil.rmtree(path)


def _identity(folder: Path) -> tuple[int, ...] | None:
    """What tells the run in a folder from the next one there. None in the middle of a swap."""
    try:
        status = (folder / _SUMMARY).stat()
    except FileNotFoundError:
        return None if (folder / WORK / "old").exists() else ()
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def read_whole(folder: Path, read: Callable[[], T]) -> T:
    """Call `read` until no save has come between its start and its end.

    It takes the lock only if it meets a swap, so reading a whole run writes nothing.
    """
    while True:
        before = _identity(folder)
        if before is None:
            with locked(folder):
                return read()
        try:
            found = read()
        except Exception:
            if _identity(folder) == before:
                raise
        else:
            if _identity(folder) == before:
                return found
