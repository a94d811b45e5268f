"""Elementary functions in the steps of op_common/elementary.h, so that results have the kernels' bits."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geomops._runtime.arrays import Array


class _Constants(NamedTuple):
    """Polynomials start with their highest coefficient."""

    largest_angle: float
    half_pi: Sequence[str]
    cosine: Sequence[float]
    sine: Sequence[float]
    arctangent: Sequence[float]


# fmt: off
_BY_ITEMSIZE = {
    4: _Constants(
        largest_angle=2.0**22,
        half_pi=("1.92p0", "1.fb4p-12", "1.4442d2p-24"),
        cosine=(2.4434214e-5, -0.0013887332, 0.041666646, -0.5, 1),
        sine=(-0.00019491608, 0.008331947, -0.16666651),
        arctangent=(-0.0039752414, 0.021587122, -0.055531334, 0.096156195,
                    -0.138988, 0.19944723, -0.3332971, 0.9999993),
    ),
    8: _Constants(
        largest_angle=2.0**51,
        half_pi=("1.921fb4p0", "1.4442dp-24", "1.846988p-48", "1.8cc51701b839ap-72"),
        cosine=[(-1) ** n / math.factorial(2 * n) for n in range(8, -1, -1)],
        sine=[(-1) ** n / math.factorial(2 * n + 1) for n in range(8, 0, -1)],
        arctangent=(
            -1.93423475928923e-05, 0.00021423810738603946, -0.0011252544302234645, 0.003751138483965141,
            -0.00899108054265826, 0.01671959606350739, -0.02556862364437174, 0.03387126702700675,
            -0.040811247503178855, 0.04668745304848529, -0.052374234719188166, 0.058768281144872724,
            -0.06665764910689723, 0.07692198997458294, -0.09090899793217341, 0.11111110578002083,
            -0.14285714266926733, 0.1999999999964796, -0.333333333333307, 1,
        ),
    ),
}
# fmt: on
_LARGEST_REST = np.float32(0.79)


def polynomial(x: Array, highest: float, *rest: float) -> Array:
    total = np.full_like(x, highest)
    for coefficient in rest:
        total = total * x + x.dtype.type(coefficient)
    return total


def arctangent(y: Array, x: Array) -> Array:
    """atan(y / x)."""
    t = (np.abs(y) - np.abs(x)) / (np.abs(y) + np.abs(x))
    angle = polynomial(t * t, *_BY_ITEMSIZE[t.itemsize].arctangent) * t + t.dtype.type(math.pi / 4)
    signed: Array = np.where(y / x < 0, -angle, angle)
    return signed


def exp_minus_one(x: Array, factor: float) -> Array:
    """exp(x * factor) - 1, for a product in [-17, 0]."""
    coefficients = [1.0]
    for power in range(1, 6 if x.itemsize == 4 else 15):
        coefficients.insert(0, coefficients[0] * factor / 16 / power)
    if x.itemsize == 4:
        total: Array = polynomial(x, *coefficients[:-1]) * x
    else:
        total = (polynomial(x * x, *coefficients[1::2]) + polynomial(x * x, *coefficients[:-1:2]) * x) * x
    for _ in range(4):
        total = total * (total + 2)
    return total


def reciprocal(x: Array) -> Array:
    if x.itemsize == 8:
        return 1 / x
    minus: Array = (~x.view(np.int32)).view(np.float32) * np.float32(0.23529412)
    for _ in range(3):
        minus = minus * (minus * x + 2)
    return -minus


def direction(angle: Array) -> tuple[Array, Array]:
    """The cosine and sine of finite angles."""
    constants, real = _BY_ITEMSIZE[angle.itemsize], angle.dtype.type
    rest = angle.clip(real(-constants.largest_angle), real(constants.largest_angle))
    quarters = np.rint(rest * real(2 / math.pi))
    for part in constants.half_pi:
        rest = rest - quarters * real(float.fromhex(part))
    rest = rest.clip(-_LARGEST_REST, _LARGEST_REST)
    square = rest * rest
    back = np.rint(quarters / 4) * 4 - quarters
    cosine = 1 - np.abs(back)
    near = polynomial(square, *constants.cosine), polynomial(square, *constants.sine) * square * rest + rest
    return in_frame(*near, cosine, back * (cosine + 1))


def in_frame(x: Array, y: Array, cosine: Array, sine: Array) -> tuple[Array, Array]:
    """A point in the frame whose x axis has this direction."""
    return x * cosine + y * sine, y * cosine - x * sine
