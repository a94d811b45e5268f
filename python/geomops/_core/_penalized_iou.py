"""GIoU, DIoU and CIoU, their losses and their gradients, in the steps of op_common/penalized_iou.h.

Arrays of boxes have x0, y0, x1, y1 on their first axis, and sizes and offsets have x and y there.
"""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from geomops._core._elementary import arctangent
from geomops._runtime.arrays import Array

MODES = "giou", "diou", "ciou"
DEFAULT_EPS = 1e-7
SHAPE_SCALE = 4 / math.pi**2


class Formula(NamedTuple):
    """Where an entry's `eps` goes."""

    mode: str
    loss: bool
    margin: float = 0.0
    area_eps: float = 0.0
    diagonal_eps: float = 0.0
    weight_eps: float = 0.0


@functools.lru_cache(maxsize=64)  # making one takes a twentieth of a small call
def formula_of(mode: str, eps: float, loss: bool) -> Formula:
    eps = abs(eps)  # -0 counts as 0
    if mode not in MODES:
        return Formula(mode, loss, eps)
    inner = DEFAULT_EPS if loss and mode == "ciou" else eps  # torchvision's CIoU loss does not pass its argument on
    return Formula(mode, loss, 0.0, inner if loss else 0.0, inner, eps)


def measure(formula: Formula, a: Array, b: Array) -> Array:
    shared = _product(_span(np.minimum(a[2:], b[2:]), np.maximum(a[:2], b[:2]), clamped=True))
    union = (_product(_size(a, formula)) + _product(_size(b, formula))) - shared
    iou, hull = shared / _with_area_eps(union, formula), _hull(a, b, formula)
    if formula.mode == "giou":
        value = iou - (_product(hull) - union) / _with_area_eps(_product(hull), formula)
    else:
        value = iou - _squared(_center(a) - _center(b)) / _diagonal(hull, formula)
    if formula.mode == "ciou":
        amount, weight = _mismatch(_angle(a) - _angle(b), iou, formula)
        value = value - weight * amount
    return np.asarray(1 - value if formula.loss else value)


class Slopes(NamedTuple):
    """How the caller's loss changes with each quantity that the measure is made of."""

    overlap: Array
    hull: Array
    area: Array
    corner: Array
    angle: Array


def differentiate(formula: Formula, a: Array, b: Array, incoming: Array) -> Slopes:
    """Also for plain IoU. CIoU's weight counts as a constant."""
    slope = -incoming if formula.loss else incoming
    low, high = np.maximum(a[:2], b[:2]), _with_margin(np.minimum(a[2:], b[2:]), formula)
    overlap = _span(high, low, clamped=True)
    divisor = _with_area_eps((_product(_size(a, formula)) + _product(_size(b, formula))) - _product(overlap), formula)
    iou, by_shared = _product(overlap) / divisor, slope / divisor
    by_area, by_hull, by_corner, by_angle = -(by_shared * iou), np.zeros_like(low), np.zeros_like(low), slope

    hull = _hull(a, b, formula) + 0
    if formula.mode == "giou":
        hull_area = _with_area_eps(_product(hull), formula)
        share = slope / hull_area
        by_area, by_hull = by_area + share, hull[::-1] * -(divisor / hull_area * share)
    elif formula.mode != "iou":
        offset, diagonal = _center(b) - _center(a), _diagonal(hull, formula)
        share = slope / diagonal
        by_corner, by_hull = offset * share, hull * (_squared(offset) / diagonal * share * 2)
    if formula.mode == "ciou":
        turn = _angle(a) - _angle(b)
        by_angle = _mismatch(turn, iou, formula)[1] * (slope * a.dtype.type(-2 * SHAPE_SCALE) * turn)
    by_overlap = np.where(low < high, overlap[::-1] * (by_shared - by_area), 0)
    return Slopes(by_overlap, by_hull, by_area, by_corner, by_angle)


def gradient(formula: Formula, own: Array, other: Array, by: Slopes, sign: int) -> Array:
    """In the corners of `own`. `sign` is 1 if that was the first box, and -1 if it was the second."""

    def outwards(first: Array, second: Array) -> Array:
        """An edge bounds the overlap if `first` < `second`, and the hull if `second` < `first`."""
        return np.where(first < second, by.overlap, np.where(second < first, by.hull, (by.overlap + by.hull) / 2))

    size, by_corner = _size(own, formula), by.corner * sign
    by_size = size[::-1] * by.area
    if formula.mode == "ciou":
        turning = size * (by.angle * sign / _squared(size))
        by_size += [turning[1], -turning[0]]
    low, high = by_corner - outwards(other[:2], own[:2]), by_corner + outwards(own[2:], other[2:])
    return np.concatenate([low - by_size, high + by_size])


def _size(box: Array, formula: Formula) -> Any:
    return _with_margin(box[2:] - box[:2], formula)


def _with_margin(lengths: Array, formula: Formula) -> Any:
    return lengths + lengths.dtype.type(formula.margin) if formula.mode == "iou" else lengths


def _span(high: Array, low: Array, clamped: bool) -> Any:
    span = high - low
    return np.maximum(span, 0) + 0 if clamped else span  # adding turns -0 into 0


def _hull(a: Array, b: Array, formula: Formula) -> Any:
    return _span(np.maximum(a[2:], b[2:]), np.minimum(a[:2], b[:2]), clamped=not formula.loss)


def _with_area_eps(area: Array, formula: Formula) -> Any:
    return area + area.dtype.type(formula.area_eps) if formula.loss else area


def _diagonal(hull: Array, formula: Formula) -> Any:
    return _squared(hull) + hull.dtype.type(formula.diagonal_eps)


def _center(box: Array) -> Any:
    return (box[:2] + box[2:]) / 2


def _angle(box: Array) -> Array:
    return arctangent(box[2] - box[0], box[3] - box[1])


def _mismatch(turn: Array, iou: Array, formula: Formula) -> tuple[Array, Array]:
    """How far two shapes differ, and the weight that CIoU gives to that."""
    amount = turn * turn * turn.dtype.type(SHAPE_SCALE)
    return amount, amount / (((1 - iou) + amount) + turn.dtype.type(formula.weight_eps))


def _product(lengths: Array) -> Any:
    return lengths[0] * lengths[1]


def _squared(lengths: Array) -> Any:
    return np.square(lengths[0]) + np.square(lengths[1])
