"""The charts of a page as compact JSON, which `templates/data.js` unpacks."""

import base64
import json
import math
from typing import Any

import numpy as np

from mtportfolio.reports.html.style import Spec

_SHORTEST_SHARED = 24  # Letters. A reference to something shorter would save nothing.
_SINGLE_RANGE = 1e37  # Single precision holds sizes up to about this, and down to its inverse.
_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


class Payload:
    """Collects charts. Arrays become binary, and whatever repeats is stored once."""

    def __init__(self) -> None:
        self._charts: list[Any] = []
        self._shared: dict[str, int] = {}

    def add(self, spec: Spec) -> int:
        """Take a chart, and return the number by which the page finds it."""
        self._charts.append(self._packed(spec))
        return len(self._charts) - 1

    def _share(self, value: Any) -> Any:
        written = _encode(value)
        if len(written) < _SHORTEST_SHARED:
            return value
        return {"$": self._shared.setdefault(written, len(self._shared))}

    def _packed_array(self, values: np.ndarray[Any, Any]) -> Any:
        if values.dtype.kind in "Mfiu":
            return _binary(values)
        if values.ndim == 2 and values.strides[1] == 0:  # Each row repeats one value.
            return {"$rows": self._packed(values[:, 0]), "width": values.shape[1]}
        return [self._packed(item) for item in values]

    def _packed(self, value: Any) -> Any:
        if isinstance(value, str):
            return value if len(value) < _SHORTEST_SHARED else self._share(value)
        if isinstance(value, dict):
            return self._share({key: self._packed(item) for key, item in value.items()})
        if isinstance(value, list | tuple):
            return self._share([self._packed(item) for item in value])
        if isinstance(value, np.ndarray):
            return self._share(self._packed_array(value))
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return None
        return value

    def written(self) -> str:
        """JSON that cannot end the script element which holds it."""
        shared = ",".join(self._shared)
        whole = f'{{"charts":{_encode(self._charts)},"shared":[{shared}]}}'
        return whole.replace("<", "\\u003c")


def _needs_double(values: np.ndarray[Any, Any]) -> bool:
    sizes = np.abs(values[np.isfinite(values) & (values != 0)], dtype=float)
    if not sizes.size:
        return False
    is_curve = values.ndim == 1  # A log axis shows tiny values, and a heat map does not.
    return bool(sizes.max() > _SINGLE_RANGE or (is_curve and sizes.min() < 1 / _SINGLE_RANGE))


def _binary(values: np.ndarray[Any, Any]) -> Spec:
    """Dates as day numbers, and numbers in single precision wherever they fit."""
    if values.dtype.kind == "M":
        kind = "days"
        values = values.astype("datetime64[D]").astype("<i4")
    else:
        kind = "f8" if _needs_double(values) else "f4"
        values = values.astype(f"<{kind}")
    width = values.shape[1] if values.ndim == 2 else 0
    return {"$array": kind, "data": base64.b64encode(values.tobytes()).decode(), "width": width}
