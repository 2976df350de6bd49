"""How kernels are compiled and where the compiled code is kept.

A kernel allocates nothing: its caller hands it every array. That lets numba leave out reference
counting, which otherwise costs more than the arithmetic of a small account.
"""

import hashlib
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

from mtportfolio.util.disk import cache_root

Array = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])
_njit: Any = numba.njit

# Sums of floats may be reordered, which lets them use vector instructions. NaN and infinity keep
# their meaning. Every call is inlined: each caller optimises its own copy of a kernel, and a real
# call would reach whichever copy the process met first, so the last digits would vary by process.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "forceinline": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def _cache_folder() -> Path:
    """A folder named after the kernels' sources.

    numba notices an edit only in the file of the cached function, not in the kernels it calls.
    """
    digest = hashlib.sha256()
    for package in ("compiler", "engine", "experiments", "learn", "market", "strategies"):
        spec = find_spec(f"mtportfolio.{package}")
        assert spec is not None
        for file in sorted(Path(str(spec.origin)).parent.rglob("*.py")):
            digest.update(file.read_bytes())
    return cache_root() / "kernels" / digest.hexdigest()[:16]


KERNELS = _cache_folder()


def inner_kernel(function: F) -> F:
    """Compile a function that only other kernels call."""
    return cast(F, _njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def macro_kernel(function: F) -> F:
    """Copy a kernel into its callers before typing: it takes kernels, or returns a view."""
    return cast(F, _njit(inline="always", **_OPTIONS)(function))


def cached_kernel(function: F) -> F:
    """Compile a kernel that Python calls, and keep it on disk. Kernels may call it too."""
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(KERNELS)  # type: ignore[attr-defined]
    try:
        return cast(F, _njit(cache=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = usual  # type: ignore[attr-defined]
