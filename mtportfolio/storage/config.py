"""A run as a TOML file, whose keys are the command line's options."""

import os
import shlex
import tomllib
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from mtportfolio._version import VERSION
from mtportfolio.errors import InputError, unknown
from mtportfolio.options import (
    FROM_PYTHON,
    OWN_FILE,
    TABLE_FILE,
    YAHOO,
    ReadingOptions,
    ReplayOptions,
    TradingOptions,
    flag,
    plain,
)

FORMAT = 1
_ABOUT = ("format", "version", "fingerprint", "base")
_STRATEGIES = ("strategy", "add_slot", "benchmark")
_PATHS = ("graph", "holdings", "out")

RunConfig = dict[str, Any]


def as_toml(config: RunConfig, fingerprint: str | list[str]) -> str:
    """The config that repeats a run. Paths stay as typed, and `base` says where they start."""
    import tomli_w

    about = dict(zip(_ABOUT, (FORMAT, VERSION, fingerprint, os.getcwd()), strict=True))
    return tomli_w.dumps(about | {key: item for key, item in config.items() if item is not None})


def as_command(kind: str, config: RunConfig, usual: RunConfig) -> str | None:
    """The command that repeats a run, without the usual values, if a command can."""
    usual = usual | {
        f.name: plain(f.default)
        for c in (ReadingOptions, TradingOptions, ReplayOptions)
        for f in fields(c)
    }
    words = ["mtportfolio", kind]
    for key, value in config.items():
        if value is None or value == usual.get(key):
            continue
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, list | dict) or item == FROM_PYTHON:
                return None
            text = f"{item:.15g}" if isinstance(item, float) else str(item)
            name = [] if key == "sources" else ["-s" if key == "strategy" else flag(key)]
            words += name if item is True else [*name, text]
    return shlex.join(words)


def read(path: Path, valid: Iterable[str]) -> RunConfig:
    """The options in a config file, with its paths made usable from here."""
    try:
        found = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read as TOML in UTF-8: {cause}.") from None
    aliases = {"source": "sources", "strategies": "strategy"}
    config = {aliases.get(key, key.replace("-", "_")): value for key, value in found.items()}
    if config.get("format", FORMAT) not in range(1, FORMAT + 1):
        raise InputError(
            f"{path} has format {config['format']!r}, and this mtportfolio reads up to {FORMAT}. "
            "Upgrade mtportfolio."
        )
    known = sorted(valid)
    for key, value in config.items():
        if key not in (*known, *_ABOUT):
            raise unknown("option", key, known, f"in {path}")
        if value == FROM_PYTHON or (isinstance(value, list) and FROM_PYTHON in value):
            raise InputError(f"{key} in {path} was given from Python. Name a file there instead.")
    base = path.parent / str(config.get("base", ""))
    if base.resolve() == Path.cwd().resolve():
        return config
    return {key: _moved(key, value, base) for key, value in config.items()}


def _moved(key: str, value: Any, base: Path) -> Any:
    from mtportfolio.data_sources.load import is_named_source
    from mtportfolio.market.tasks import is_rule

    if isinstance(value, list) and key != "graph":
        return [_moved(key, item, base) for item in value]
    if not isinstance(value, str):
        return value
    prefix, _, universe = value.partition("@")
    if key == "sources" and YAHOO.fullmatch(prefix) and (base / universe).is_file():
        return f"{prefix}@{base / universe}"
    is_path = (
        key in _PATHS
        or (key == "sources" and not is_named_source(value))
        or (key == "tasks" and not is_rule(value))
        or (key in _STRATEGIES and (OWN_FILE.fullmatch(value) or TABLE_FILE.fullmatch(value)))
    )
    return os.path.join(base, os.path.expanduser(value)) if is_path else value
