"""The gradient of a measure of two rotated boxes in one of them, in the steps of op_common/rotated_gradient.h."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from geomops._core import _probiou
from geomops._core._rotated import AXIS, CENTER, ELEVATION, HALF, shared_depth, to_frame
from geomops._runtime.arrays import Array

_TIE = {4: 2.0**-21, 8: 2.0**-50}
_ENDLESS = {4: 2.0**100, 8: 2.0**900}
_LEAST_SIZE = {4: 2.0**-100, 8: 2.0**-1000}


class _Slabs(NamedTuple):
    center: Array
    steep: Array
    along: Array
    gentle: Array
    across: Array
    inside: Array
    outside: Array


def gradient(own: Array, other: Array, result: Array, incoming: Array, mode: str, is_second: bool) -> Array:
    """Of two arrays of fields. It has the boxes' columns on its first axis."""
    counted = np.where(result > 0, incoming, 0)
    if mode == "probiou":
        return np.asarray(np.stack(_of_probiou(own, other, counted)) + 0)
    return np.asarray(np.stack(_of_overlap(own, other, result, counted, mode, is_second)) + 0)


def _slabs(own: Array, other: Array) -> _Slabs:
    tie, endless = _TIE[own.itemsize], _ENDLESS[own.itemsize]
    x, y = to_frame(other[AXIS], own[AXIS])
    turned = np.abs(x) < np.abs(y)
    (x, y), half = np.where(turned, [y, -x], [x, y]), np.where(turned, other[HALF][::-1], other[HALF])
    parallel = np.abs(y) < tie
    sine = np.where(parallel, x, y)
    room = (own[HALF] + half).sum(0) * tie
    along, inside, outside = half / np.abs(sine), half - room, half + room
    return _Slabs(
        to_frame(other[CENTER] - own[CENTER], own[AXIS]),
        np.stack([-(x / sine), x / sine]),
        np.where(parallel, endless, along),
        np.stack([y / x, -(y / x)]),
        half[::-1] / np.abs(x),
        np.where(parallel, inside, endless),
        np.where(parallel, outside, endless),
    )


def _clip(out: Array, start: Array, end: Array, slabs: _Slabs) -> tuple[Array, Array]:
    """The length of two sides within the other box, and that times its doubled middle."""
    steep, gentle = out * slabs.steep, out * slabs.gentle
    low = np.maximum(np.maximum(steep - slabs.along, gentle - slabs.across), start)
    high = np.minimum(np.minimum(steep + slabs.along, gentle + slabs.across), end)
    length = np.maximum(high - low, 0)
    length = np.where(np.abs(out) < slabs.inside, length, np.where(np.abs(out) < slabs.outside, length / 2, 0))
    return length, length * (low + high)


def _of_shared_area(own: Array, other: Array) -> tuple[Array, Array, Array]:
    slabs = _slabs(own, other)
    ahead, behind = own[HALF] - slabs.center, -own[HALF] - slabs.center
    (front, front_moment), (back, back_moment) = (
        _clip(out, behind[::-1], ahead[::-1], slabs) for out in (ahead, behind)
    )
    moment = (front_moment - back_moment) / 2 + (front - back) * slabs.center[::-1]
    return _from_frame(front - back, own[AXIS]), front + back, moment[1] - moment[0]


def _from_frame(point: Array, axis: Array) -> Array:
    return np.stack([point[0] * axis[0] - point[1] * axis[1], point[1] * axis[0] + point[0] * axis[1]])


def _of_overlap(own: Array, other: Array, result: Array, by_shared: Array, mode: str, is_second: bool) -> list[Array]:
    least, solid = _LEAST_SIZE[own.itemsize], len(own) == ELEVATION.stop
    area = own[HALF].prod(0) * 4
    size, other_size = (box[HALF].prod(0) * 4 * (box[-1] * 2 if solid else 1) for box in (own, other))
    by_size, shared = np.zeros_like(result), result
    if mode == "iou":
        either = np.maximum((size + other_size) / (result + 1), least)
        by_size, by_shared, shared = by_shared / either * result, by_shared / either * (result + 1), result * either
    elif mode == "iof":
        whole = np.maximum(size if is_second else other_size, least)
        by_size, by_shared, shared = by_shared / whole * result * is_second, by_shared / whole, result * whole

    upright = []
    if solid:
        offset, excess = own[ELEVATION] - other[ELEVATION]
        top, bottom = (np.sign(-offset - excess) + 1) / 2, (np.sign(offset - excess) + 1) / 2
        depth = shared_depth(own, other)
        by_depth = by_shared * (shared / np.maximum(depth, least))
        upright = [by_depth * (top - bottom), by_depth * (top + bottom) / 2 - by_size * area]
        by_shared, by_size = by_shared * depth, by_size * (own[-1] * 2)
    center, sides, angle = _of_shared_area(own, other)
    sides = sides * (by_shared / 2) - own[HALF][::-1] * (by_size * 2)
    return [*center * by_shared, *upright[:1], *sides, *upright[1:], angle * by_shared]


def _of_probiou(own: Array, other: Array, counted: Array) -> list[Array]:
    pair = _probiou.pair_of(own, other)
    mahalanobis = np.minimum(pair.mahalanobis, _probiou.FAR_APART)
    likeness = _probiou.likeness_of(pair, mahalanobis)
    slope = counted * likeness.coefficient / likeness.hellinger * -0.25
    slope = np.where(likeness.gap < _probiou.least_gap(slope), 0, slope)
    by_distance = slope / (pair.determinant + _probiou.EPS) / 2
    by_determinant = slope / pair.most - by_distance * mahalanobis
    by_least = -(slope * (pair.determinant / pair.most) / pair.least)

    variance, other_variance, squares = own[HALF] * own[HALF], other[HALF] * other[HALF], pair.turn * pair.turn
    widening = (variance + other_variance)[::-1] * squares[0] + (variance[::-1] + other_variance) * squares[1]
    by_variance = (pair.offset * pair.offset)[::-1] * by_distance + widening * by_determinant
    by_sides = own[HALF] * by_variance + own[HALF][::-1] * (other[HALF].prod(0) * by_least * 2)
    pull = _from_frame(pair.offset * variance[::-1], own[AXIS])
    pull += _from_frame(pair.other_offset * other_variance[::-1], other[AXIS])
    twist = pair.turn.prod(0) * (other_variance[0] - other_variance[1]) * by_determinant
    twist -= pair.offset.prod(0) * by_distance
    return [*pull * (by_distance * 2), *by_sides * _probiou.DEVIATION_PER_HALF, twist * (variance[0] - variance[1]) * 2]
