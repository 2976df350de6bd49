"""Resuming a learner from the file that its `save` wrote."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mtportfolio.errors import InputError
from mtportfolio.learn.base import FORMAT, Learner
from mtportfolio.learn.eg import MTEG
from mtportfolio.learn.hedge import Hedge
from mtportfolio.learn.inputs import Floats
from mtportfolio.learn.mirror import MTOMD, MirrorMap
from mtportfolio.learn.norms import MTOGD, MTPNorm

_KINDS: dict[str, Callable[..., Learner]] = {"MTEG": MTEG, "MTOGD": MTOGD, "MTPNorm": MTPNorm}
_DAMAGE = (EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error)


def load(path: str | os.PathLike[str], mirror: MirrorMap | None = None) -> Learner:
    """The learner that was saved to `path`, which goes on exactly as the original would have.

    A file holds no code, so an `MTOMD` needs its `mirror` again.

    Args:
        path: A file that `Learner.save` wrote.
        mirror: The map of a saved `MTOMD`.

    Raises:
        InputError: If the file cannot be read, is damaged or is of a later format.

    >>> MTEG(2, 3, b=1).save("learner.npz")
    >>> load("learner.npz")
    MTEG(2, 3, b=1.0, eta='adaptive')
    """
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            header = json.loads(str(archive["header"]))
            if header["format"] != FORMAT:
                raise InputError(
                    f"{path} has format {header['format']!r}, and this version reads format "
                    f"{FORMAT}. Load it with the version of mtportfolio that saved it."
                )
            learner = _make(header, archive, "", mirror)
            learner.restore(archive)
            return learner
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except InputError:
        raise
    except _DAMAGE:
        message = f"{path} is damaged or is not a saved learner. Give a file written by `save`."
        raise InputError(message) from None


def _make(
    header: dict[str, Any], archive: Mapping[str, Floats], prefix: str, mirror: MirrorMap | None
) -> Learner:
    kind = header["learner"]
    settings = header["settings"]
    if kind == "Hedge":
        members = [
            _make(member, archive, f"{prefix}{k}.", mirror)
            for k, member in enumerate(header["members"])
        ]
        return Hedge(members, **settings)
    count, size = header["shape"]
    graph = archive.get(f"{prefix}graph")
    if kind != "MTOMD":
        return _KINDS[kind](count, size, graph=graph, **settings)
    if mirror is None:
        raise InputError("This learner has its own mirror map. Give it: load(path, mirror).")
    return MTOMD(count, size, mirror, graph=graph, **settings)
