"""Wide input, which float32 cannot hold: float64 and integers. The host computes it in float64; a device cannot."""

from __future__ import annotations

import numpy as np

from geomops._runtime.arrays import Array, converted
from geomops._runtime.place import Judge

TOLERANCE = 2.0**-10
"""Rounding is harmless while it moves a coordinate by less than this share of a side, a radius or a spacing."""

LENGTH_RANGE = 2.0**60
"""Beyond this and its reciprocal, the product of two lengths leaves the range of float32."""

_SMALLEST_NORMAL_BITS = 1 << 23


@np.errstate(all="ignore")
def rounding(array: Array) -> Array:
    """How far each element moves on becoming float32. NaN for one that is not finite to begin with."""
    error: Array = np.abs(array.astype(np.float32) - array)
    return error


def angle_error(angles: Array) -> Array:
    """Taking the whole turns off an angle in float32 loses as much as rounding it, also where that is exact."""
    return np.abs(angles) * 2.0**-24


def rounded(spoils: Judge, arrays: dict[str, Array]) -> list[Array]:
    """Coordinates as float32, for a device. Raises if that `spoils` them."""
    doubles = {name: converted(array, "float64") for name, array in arrays.items()}
    with np.errstate(all="ignore"):
        if not spoils(*doubles.values()):
            return [converted(array, "float32") for array in doubles.values()]
    errors = {name: np.nan_to_num(rounding(array)) for name, array in doubles.items() if array.size}
    name = max(errors, key=lambda name: errors[name].max())
    worst = np.asarray(arrays[name]).flat[[errors[name].argmax()]]
    example = f" ({worst[0]} would become {float(converted(worst, 'float32')[0])})" if errors[name].any() else ""
    raise ValueError(
        f"{name} is {worst.dtype.name}, and a device has only float32, which would spoil the result{example}. "
        "Subtract a common origin from all inputs, and keep lengths and angles moderate; or use backend='cpu'"
    )


def working_type(array: Array) -> type[np.floating]:
    """The type in which a NumPy statement computes."""
    return np.float64 if array.dtype == np.float64 else np.float32


@np.errstate(all="ignore")
def ranked(scores: Array, threshold: float | None) -> tuple[Array, float | None]:
    """float32 scores in the same order, of which the same pass. Where rounding would change that, they are ranks."""
    narrow = converted(scores, "float32")
    passed = ~np.isnan(narrow) if threshold is None else scores > threshold
    exact = (narrow.astype(scores.dtype) == scores).all()
    if exact and (threshold is None or np.array_equal(narrow > np.float32(threshold), passed)):
        return narrow, threshold
    ranks = np.where(np.isnan(narrow), narrow, np.float32(0))
    # Positive floats rise with their bits, which gives far more than 2^24 different ranks.
    ranks.view(np.int32)[passed] = np.unique(scores[passed], return_inverse=True)[1] + _SMALLEST_NORMAL_BITS
    return ranks, None if threshold is None else 0.0
