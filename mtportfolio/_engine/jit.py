"""How kernels are compiled and where the compiled code is kept.

A kernel allocates nothing: its caller hands it every array. That lets numba leave out reference
counting, which otherwise costs more than the arithmetic of a small account.
"""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numpy.typing import NDArray

import mtportfolio

Array = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])

# Sums of floats may be reordered, which lets them use vector instructions. NaN and infinity keep
# their meaning.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def _cache_folder() -> Path:
    """A folder named after the kernels' sources.

    numba notices an edit only in the file of the cached function, not in the kernels it calls.
    """
    files = {
        file.relative_to(root): file
        for root in map(Path, reversed(mtportfolio.__path__))
        for package in ("_engine", "learn", "strategies")
        for file in (root / package).glob("*.py")
    }
    sources = (files[name].read_bytes() for name in sorted(files))
    digest = hashlib.sha256(b"".join(text for text in sources if b"_engine.jit" in text))
    digest.update(Path(__file__).read_bytes())
    base = os.environ.get("MTPORTFOLIO_CACHE") or platformdirs.user_cache_dir("mtportfolio")
    return Path(base, "kernels", digest.hexdigest()[:16])


KERNELS = _cache_folder()


def kernel(function: F) -> F:
    """Compile a function that only other kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """Compile a small or hot kernel into each of its callers."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def template(function: F) -> F:
    """Copy a kernel into its callers before typing: it takes kernels, or returns a view."""
    return cast(F, numba.njit(inline="always", **_OPTIONS)(function))


def entry(function: F) -> F:
    """Compile a kernel that Python calls, and keep it on disk. Kernels may call it too."""
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(KERNELS)  # type: ignore[attr-defined]
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = usual  # type: ignore[attr-defined]
