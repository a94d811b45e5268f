"""Elementary functions in the steps of op_common/elementary.h, so that float32 results have the kernels' bits."""

from __future__ import annotations

import numpy as np

from geomops._runtime.arrays import Array

_QUARTER_PI = np.float32(0.78539816)
_ARCTANGENT = -0.0039752414, 0.021587122, -0.055531334, 0.096156195, -0.138988, 0.19944723, -0.3332971, 0.9999993
_HALF_PI = np.array([float.fromhex(part) for part in ("1.92p0", "1.fb4p-12", "1.4442d2p-24")], np.float32)
_LARGEST_ANGLE, _LARGEST_REST = np.float32(2**22), np.float32(0.79)
_COSINE = 2.4434214e-5, -0.0013887332, 0.041666646, -0.5, 1
_SINE = -0.00019491608, 0.008331947, -0.16666651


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
    signed: Array = np.where(y / x < 0, -angle, angle)
    return signed


def direction(angle: Array) -> tuple[Array, Array]:
    """The cosine and sine of finite angles. float64 gets NumPy's own."""
    if angle.dtype == np.float64:
        return np.cos(angle), np.sin(angle)
    rest = angle.clip(-_LARGEST_ANGLE, _LARGEST_ANGLE)
    quarters = np.rint(rest * np.float32(2 / np.pi))
    for part in _HALF_PI:
        rest = rest - quarters * part
    rest = rest.clip(-_LARGEST_REST, _LARGEST_REST)
    square = rest * rest
    back = np.rint(quarters / 4) * 4 - quarters
    cosine = 1 - np.abs(back)
    near = polynomial(square, *_COSINE), polynomial(square, *_SINE) * square * rest + rest
    return in_frame(*near, cosine, back * (cosine + 1))


def in_frame(x: Array, y: Array, cosine: Array, sine: Array) -> tuple[Array, Array]:
    """A point in the frame whose x axis has this direction."""
    return x * cosine + y * sine, y * cosine - x * sine
