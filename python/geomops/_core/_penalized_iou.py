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
LOSS_MODES = *MODES, "mmdet_giou", "mmdet_diou", "mmdet_ciou", "yolo_ciou"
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
    dialect: str = ""
    """Whose loss it is, if not torchvision's."""

    def is_mmdet(self, mode: str) -> bool:
        return self.dialect == "mmdet" and self.mode == mode

    @property
    def clamps_hull(self) -> bool:
        return not self.loss or self.dialect == "mmdet"


@functools.lru_cache(maxsize=64)  # making one takes a twentieth of a small call
def formula_of(mode: str, eps: float, loss: bool) -> Formula:
    eps = abs(eps)  # -0 counts as 0
    if mode not in LOSS_MODES:
        return Formula(mode, loss, eps)
    inner = DEFAULT_EPS if loss and mode == "ciou" else eps  # torchvision's CIoU loss does not pass its argument on
    dialect, _, mode = mode.rpartition("_")
    return Formula(mode, loss, 0.0, inner if loss else 0.0, inner, eps, dialect)


def measure(formula: Formula, a: Array, b: Array) -> Array:
    shared = _product(_span(np.minimum(a[2:], b[2:]), np.maximum(a[:2], b[:2]), clamped=True))
    union = (_product(_size(a, formula)) + _product(_size(b, formula))) - shared
    divisor, hull = _as_divisor(union, formula), _hull(a, b, formula)
    iou = shared / divisor
    if formula.mode == "giou":
        value = iou - (_raised(_product(hull), formula) - _raised(union, formula)) / _as_divisor(
            _product(hull), formula
        )
    else:
        distance, diagonal = _squared(_center(a) - _center(b)), _diagonal(hull, formula)
        value = iou - _where_capped(distance, diagonal, diagonal, distance, formula) / diagonal
    if formula.mode == "ciou":
        amount, weight = _mismatch(_angle(a, formula) - _angle(b, formula), iou, shared, divisor, formula)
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
    shared = _product(overlap)
    union = (_product(_size(a, formula)) + _product(_size(b, formula))) - shared
    divisor = _as_divisor(union, formula)
    iou, by_shared = shared / divisor, slope / divisor
    by_area, by_hull, by_corner, by_angle = -(by_shared * iou), np.zeros_like(low), np.zeros_like(low), slope

    hull = _hull(a, b, formula) + 0
    if formula.mode == "giou":
        hull_area = _as_divisor(_product(hull), formula)
        share = slope / hull_area
        by_area = _where_raised(union, 0, by_area + share, formula)
        by_hull = hull[::-1] * _where_raised(_product(hull), 0, -(divisor / hull_area * share), formula)
    elif formula.mode != "iou":
        offset, diagonal = _center(b) - _center(a), _diagonal(hull, formula)
        share = _where_capped(_squared(offset), diagonal, 0, slope / diagonal, formula)
        by_corner, by_hull = offset * share, hull * (_squared(offset) / diagonal * share * 2)
    if formula.mode == "ciou":
        turn = _angle(a, formula) - _angle(b, formula)
        by_angle = _mismatch(turn, iou, shared, divisor, formula)[1] * (slope * a.dtype.type(-2 * SHAPE_SCALE) * turn)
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
        shape = _shape(own, formula)
        turning = shape * (by.angle * sign / _squared(shape))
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
    return _span(np.maximum(a[2:], b[2:]), np.minimum(a[:2], b[:2]), formula.clamps_hull)


def _where_raised(area: Array, raised: Any, otherwise: Array, formula: Formula) -> Any:
    """mmdetection's GIoU raises the union and the hull to eps."""
    if not formula.is_mmdet("giou"):
        return otherwise
    return np.where(area < area.dtype.type(formula.area_eps), raised, otherwise)


def _raised(area: Array, formula: Formula) -> Any:
    return _where_raised(area, area.dtype.type(formula.area_eps), area, formula)


def _as_divisor(area: Array, formula: Formula) -> Any:
    adds = formula.loss and not formula.is_mmdet("giou")
    return area + area.dtype.type(formula.area_eps) if adds else _raised(area, formula)


def _where_capped(distance: Array, diagonal: Array, capped: Any, otherwise: Array, formula: Formula) -> Any:
    """mmdetection's CIoU is at least -1."""
    return np.where(distance < diagonal, otherwise, capped) if formula.is_mmdet("ciou") else otherwise


def _diagonal(hull: Array, formula: Formula) -> Any:
    return _squared(hull) + hull.dtype.type(formula.diagonal_eps)


def _center(box: Array) -> Any:
    return (box[:2] + box[2:]) / 2


def _shape(box: Array, formula: Formula) -> Array:
    size = box[2:] - box[:2]
    if formula.dialect:
        size[1] += size.dtype.type(formula.area_eps)
    return size


def _angle(box: Array, formula: Formula) -> Array:
    return arctangent(*_shape(box, formula))


def _mismatch(turn: Array, iou: Array, shared: Array, divisor: Array, formula: Formula) -> tuple[Array, Array]:
    """How far two shapes differ, and the weight that CIoU gives to that."""
    amount = turn * turn * turn.dtype.type(SHAPE_SCALE)
    weight = amount / (((1 - iou) + amount) + turn.dtype.type(formula.weight_eps))
    return amount, np.where(np.abs(divisor) < shared * 2, weight, 0) if formula.is_mmdet("ciou") else weight


def _product(lengths: Array) -> Any:
    return lengths[0] * lengths[1]


def _squared(lengths: Array) -> Any:
    return np.square(lengths[0]) + np.square(lengths[1])
