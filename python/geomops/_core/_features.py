"""The type rule for features, which unlike coordinates are never judged: a device just rounds wide ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from geomops._runtime import checks
from geomops._runtime.arrays import converted
from geomops._runtime.place import Place


def result_type(place: Place, name: str, array: Any) -> str:
    """Wide arrays give float64, also where a device computes them in float32."""
    narrow = checks.float_type(name, place.type_name(array))
    return "float64" if isinstance(array, np.ndarray) and narrow != array.dtype.name else narrow


def computable(place: Place, name: str, array: Any) -> Any:
    in_doubles = place.on_host and result_type(place, name, array) == "float64"
    return converted(array, "float64") if in_doubles else place.floats(name, array)
