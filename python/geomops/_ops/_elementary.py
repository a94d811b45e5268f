"""Elementary functions in the steps of op_common/elementary.h, so that float32 results have the kernels' bits."""

from __future__ import annotations

import numpy as np

from geomops._runtime.arrays import Array

_QUARTER_PI = np.float32(0.78539816)
_ARCTANGENT = -0.0039752414, 0.021587122, -0.055531334, 0.096156195, -0.138988, 0.19944723, -0.3332971, 0.9999993


def polynomial(x: Array, highest: float, *rest: float) -> Array:
    total = np.full_like(x, highest)
    for coefficient in rest:
        total = total * x + np.float32(coefficient)
    return total


def arctangent(y: Array, x: Array) -> Array:
    """atan(y / x). No kernel takes float64, which therefore gets NumPy's own."""
    if y.dtype == np.float64:
        return np.asarray(np.arctan(y / x))
    t = (np.abs(y) - np.abs(x)) / (np.abs(y) + np.abs(x))
    angle = polynomial(t * t, *_ARCTANGENT) * t + _QUARTER_PI
    return np.where(y / x < 0, -angle, angle)
