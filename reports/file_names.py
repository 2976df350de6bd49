"""Naming files without their folders, which may show who made a page, and for whom."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

import pandas as pd

from mtportfolio.notices import Notice
from mtportfolio.reports.text.numbers import numbered
from mtportfolio.reports.text.phrases import with_assets
from mtportfolio.storage.data import ComparisonData

T = TypeVar("T")

_EXTENSION = r"(?i:\.(?:[ct]sv|txt|gz|zip|xls[xm]?|parquet|pq|py|toml|json))"
_ROOT = r"(?:[A-Za-z]:|~|\.\.?)?[/\\]+"
_FOLDER = r"[^\s/\\'\"=,:#@(<]+[/\\]+"
_START = r"(?<![^\s'\"=,:#@(])"  # Of a word, or of a value within one
# The folders of a path that starts from a root or ends in a file's name. 60/40 is neither.
_FOLDERS = re.compile(
    rf"{_START}(?:{_ROOT}(?:{_FOLDER})+|(?:{_FOLDER})+(?=[^\s/\\=]*{_EXTENSION}\b))"
)
# What may stand around a path: a parameter's name or `yahoo:@`, and hints or a strategy's name
_TYPED = re.compile(rf"(?:[^/\\]*[=@])?(.*?{_EXTENSION}(?=[#:]|$)|[^#]*)", re.DOTALL)
_SURELY_A_PATH = re.compile(rf"{_ROOT}{_FOLDER}.*|.*{_EXTENSION}", re.DOTALL)
# A compared market that has its folder's name before its own, and perhaps a span after it
_IN_FOLDER = re.compile(r"([^/:]+/([^/]+?))(?: [\d-]+ to [\d-]+)?")
_MAY_BE_FOLDERS = ("sources", "learn_from", "signals", "volume", "market_values", "factors", "fx")


def without_folders(saved: T) -> T:
    """A copy of what a page is made from, in which every text names files alone.

    The paths that the run was given are replaced whole, since they may have spaces. Two files of
    one name are numbered. Compared markets of one name are known by their assets. Any other path
    is known by its looks.
    """
    names = _names(_given_paths(saved, key=""))
    inside = {path + os.sep: "" for path in names}  # For the files of a folder that was given
    names = inside | names | _market_names(saved)
    longest_first = sorted(names, key=len, reverse=True)
    given = re.compile(rf"{_START}(?:{'|'.join(map(re.escape, longest_first))})")

    def shortened(text: str) -> str:
        short = given.sub(lambda found: names[found[0]], text) if names else text
        short = _FOLDERS.sub("", short)
        return text.reworded(short) if isinstance(text, Notice) else short

    copy: T = _with_texts(saved, shortened)
    return copy


def _market_names(saved: object) -> dict[str, str]:
    """A name for each market that a comparison told apart by its folder."""
    names: dict[str, str] = {}
    for run in saved if isinstance(saved, list) else [saved]:
        markets = run.summary["markets"] if isinstance(run, ComparisonData) else {}
        for name, market in markets.items():
            if found := _IN_FOLDER.fullmatch(name):
                names.setdefault(found[1], with_assets(found[2], market["assets"]))
    return dict(zip(names, numbered(list(names.values())), strict=True))


def _has_slash(value: object) -> bool:
    return isinstance(value, str) and ("/" in value or "\\" in value)


def _given_paths(value: Any, key: str) -> Iterator[str]:
    """The paths among a run's sources, options, labels and command. `key` leads to the value."""
    if is_dataclass(value):
        value = {one.name: getattr(value, one.name) for one in fields(value)}
    if isinstance(value, Mapping):
        for name, part in value.items():
            if str(name).startswith("notice"):
                continue
            yield from _given_paths(name, key="")  # A label may be a file, but B/P is no folder.
            is_source = key in _MAY_BE_FOLDERS and isinstance(part, str)
            yield from _given_paths(part, "sources" if is_source else name)
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _given_paths(part, key)
    elif _has_slash(value) and key == "command":
        for before, word in pairwise(["", *shlex.split(value)]):
            yield from _given_paths(word, "signals" if before == "--signal" else "")
    elif _has_slash(value):
        source = value.partition("=")[2] if key == "signals" else value
        path = _TYPED.findall(source)[0]
        if _has_slash(path) and (key in _MAY_BE_FOLDERS or _SURELY_A_PATH.fullmatch(path)):
            yield path


def _names(paths: Iterable[str]) -> dict[str, str]:
    """A name for each path, as it was typed and as messages spell it."""
    names: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for path in paths:
        spelt = str(Path(os.path.expanduser(path)))
        if spelt not in names:
            name = PureWindowsPath(spelt).name  # It knows both slashes.
            seen[name] += 1
            names[spelt] = name if seen[name] == 1 else f"{name} ({seen[name]})"
        names[path] = names[spelt]
    return names


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of nested data, with a change made to each text that has a slash."""
    if _has_slash(value):
        return change(value)
    if isinstance(value, dict):
        return {_with_texts(key, change): _with_texts(part, change) for key, part in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_with_texts(part, change) for part in value)
    if is_dataclass(value) and not isinstance(value, type):
        parts = {one.name: _with_texts(getattr(value, one.name), change) for one in fields(value)}
        return replace(value, **parts)
    if isinstance(value, pd.DataFrame):
        return _frame_with_texts(value, change)
    return value


def _frame_with_texts(frame: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    def changed(value: Any) -> Any:
        return _with_texts(value, change)

    for axis, labels in enumerate(frame.axes):
        levels = labels.levels if isinstance(labels, pd.MultiIndex) else [labels]
        if any(level.dtype.kind == "O" and any(map(_has_slash, level)) for level in levels):
            frame = frame.rename(changed, axis=axis)
    texts = [name for name, dtype in frame.dtypes.items() if dtype.kind == "O"]
    return frame.assign(**{name: frame[name].map(changed) for name in texts}) if texts else frame
