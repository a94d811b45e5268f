"""Input that float32 cannot hold: float64, and integers beyond 2^24."""

from __future__ import annotations

import math
import sys
import warnings
from types import FrameType

import numpy as np

from geomops._runtime.arrays import Array, converted

TOLERANCE = 2.0**-10
"""Rounding is harmless while it moves a coordinate by less than this share of a side, a radius or a spacing."""

_SMALLEST_NORMAL_BITS = 1 << 23
_SPACING_POINTS = 4096


@np.errstate(all="ignore")
def rounding(array: Array) -> Array:
    """How far each element moves on becoming float32. NaN for one that is not finite to begin with."""
    error: Array = np.abs(array.astype(np.float32) - array)
    return error


def moves_points(length: float, *clouds: Array) -> bool:
    """Whether rounding moves any coordinate too far, beside distances of this length."""
    return any((rounding(cloud) > TOLERANCE * length).any() for cloud in clouds)


def blurs_spacing(*clouds: Array) -> bool:
    """The same, beside the spacing that the points would have on a surface.

    That is their extent over the root of their number. It is measured between sorted coordinates, and so not misled by
    outliers, by duplicates, or by clouds that lie far apart.
    """
    points = np.concatenate([cloud.reshape(-1, 3) for cloud in clouds])
    spacing = 0.0
    for axis in points[:: len(points) // _SPACING_POINTS + 1].T:
        values = np.unique(axis[np.isfinite(axis)])
        step = int((len(values) - 1) / math.sqrt(len(points) + 1)) or 1
        if len(values) > 1:
            spacing = max(spacing, float(np.median(values[step:] - values[:-step])))
    return spacing > 0 and moves_points(spacing, points)


def working_type(array: Array) -> type[np.floating]:
    """The type in which a NumPy statement computes."""
    return np.float64 if array.dtype == np.float64 else np.float32


@np.errstate(all="ignore")
def ranked(scores: Array, threshold: float | None) -> tuple[Array, float | None]:
    """float32 scores in the same order. If rounding could make ties they are ranks, and 0 under the threshold."""
    narrow = converted(scores, "float32")
    exact = narrow.astype(scores.dtype) == scores
    if exact.all():
        return narrow, threshold
    if threshold is None:
        passed = ~np.isnan(narrow)
    else:
        passed = np.where(exact, narrow > np.float32(threshold), scores > threshold)
    ranks = np.where(np.isnan(narrow), narrow, np.float32(0))
    # Positive floats rise with their bits, which gives far more than 2^24 different ranks.
    ranks.view(np.int32)[passed] = np.unique(scores[passed], return_inverse=True)[1] + _SMALLEST_NORMAL_BITS
    return ranks, None if threshold is None else 0.0


def warn(
    arrays: dict[str, Array],
    whose: str = "the device's",
    other_cure: str = "use the 'cpu' back end",
) -> None:
    """Names the element that moves furthest, and the line that called the package."""
    errors = {name: np.nan_to_num(rounding(array.astype(np.float64))) for name, array in arrays.items() if array.size}
    name = max(errors, key=lambda name: errors[name].max())
    worst = arrays[name].reshape(-1)[[errors[name].argmax()]]
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith(("geomops.", "torch.")):
        level, frame = level + 1, frame.f_back
    warnings.warn(
        f"{name} is {worst.dtype.name}, and {whose} float32 rounds large coordinates enough to spoil the result "
        f"({worst[0]} becomes {float(converted(worst, 'float32')[0])}); subtract a common origin from all inputs "
        f"first, or {other_cure}",
        stacklevel=level,
    )
