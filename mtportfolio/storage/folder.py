"""Run folders: choosing one, and writing it whole or not at all."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from mtportfolio.errors import InputError, listing
from mtportfolio.util.text import for_spreadsheet

_MANIFEST = ".mtportfolio.json"  # Lists the files that are ours, which alone may be replaced.


def choose(out: str | os.PathLike[str] | None, kind: str) -> Path:
    """The folder for a run: `out` if it is free or holds only an earlier run, or a new one."""
    if out is None:
        stem = f"{datetime.now():%Y%m%d-%H%M%S}-{kind}"
        names = (Path("runs", stem + (f"-{number}" if number > 1 else "")) for number in count(1))
        out = next(name for name in names if not name.exists())
    folder = Path(out).expanduser()
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not a folder that can be written to. Give another --out.")
    if folder.exists() and (others := sorted(set(_files(folder)) - _ours(folder))):
        raise InputError(
            f"{folder} holds something other than a run: {listing(others, 5)}. Give --out a new "
            "or empty folder, or one that holds only an earlier run."
        )
    return folder


def _files(folder: Path) -> Iterator[str]:
    found = (path for path in folder.rglob("*") if not path.is_dir() and path.name != ".DS_Store")
    return (path.relative_to(folder).as_posix() for path in found)


def _ours(folder: Path) -> set[str]:
    try:
        return {_MANIFEST, *json.loads((folder / _MANIFEST).read_bytes())["files"]}
    except (OSError, ValueError, KeyError, TypeError):
        return set()


@contextmanager
def writing(folder: Path) -> Iterator[Path]:
    """Yield a draft folder, which takes the place of `folder` if the block succeeds."""
    folder = folder.resolve()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder.parent) as scratch:
            draft = Path(scratch, "new")
            draft.mkdir()
            yield draft
            # A report may be added later, by `mtportfolio report`.
            files = sorted({*_files(draft), "report.html"})
            write_json({"format": 1, "files": files}, draft / _MANIFEST)
            choose(folder, "")
            if not folder.exists():
                draft.rename(folder)
                return
            _exchange(folder, draft, Path(scratch))
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{folder} cannot be written: {cause}. Give another --out.") from None


def _exchange(folder: Path, draft: Path, scratch: Path) -> None:
    """Give a folder the draft's contents. It stays itself, since a shell may be standing in it."""
    moves = [(old, scratch / f"old-{old.name}") for old in folder.iterdir()]
    moves += [(new, folder / new.name) for new in draft.iterdir()]
    try:
        for source, target in moves:
            shutil.move(source, target)
    except BaseException:
        for source, target in reversed(moves):
            if target.exists() and not source.exists():
                shutil.move(target, source)
        raise


def as_json(summary: dict[str, Any]) -> str:
    """The text of a `summary.json`."""
    return json.dumps(summary, indent=2, allow_nan=False)


def write_json(summary: dict[str, Any], path: Path) -> None:
    """Write a `summary.json`."""
    path.write_text(as_json(summary) + "\n", encoding="utf-8")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table without its index, with no text that a spreadsheet would run."""
    safe = table.apply(
        lambda column: column.map(for_spreadsheet) if column.dtype.kind == "O" else column
    )
    header = [for_spreadsheet(name) for name in table.columns]
    safe.to_csv(path, index=False, header=header)
