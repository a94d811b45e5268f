"""ProbIoU in NumPy, in the steps of op_common/probiou.h. A Gaussian has a box's fields, with deviations for halves."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from geomops._core import _rotated
from geomops._core._elementary import exp_minus_one, reciprocal
from geomops._core._rotated import AXIS, CENTER, HALF, to_frame
from geomops._runtime import wide
from geomops._runtime.arrays import Array

EPS = 1e-7
LEAST_GAP = 9.9999995e-8  # 1 - exp(-EPS)
FAR_APART = 68  # a squared Mahalanobis distance
DEVIATION_PER_HALF = 0.5773502691896258
REACH = {4: 2.0**30, 8: 2.0**250}
THINNEST = {4: 2.0**-16, 8: 2.0**-40}
_FAR_DEVIATIONS, _SMALL_DEVIATION = 8.6, 0.145


def fields(boxes: Array) -> Array:
    """(n, 5) as (6, n). An empty box is put far from all others."""
    size = np.dtype(wide.working_type(boxes)).itemsize
    result = _rotated.fields(boxes, REACH[size])
    thinnest = result[HALF].max(0) * THINNEST[size]
    result[0] = np.where(thinnest > 0, result[0], 4 * REACH[size])
    result[HALF] = np.maximum(result[HALF], thinnest) * DEVIATION_PER_HALF
    return result


def bounds(box: Array, threshold: float = 0) -> tuple[Array, Array]:
    """Corners of upright boxes: if two are apart or only touch, ProbIoU is not above the threshold."""
    usual = 2.1 * math.sqrt(-math.log(max(_coefficient(threshold) * 0.999 - 1e-6, 1e-9)))
    deviations = np.where(box[HALF].min(0) < _SMALL_DEVIATION, _FAR_DEVIATIONS, min(usual, _FAR_DEVIATIONS))
    return _rotated.bounds(np.concatenate([box[CENTER], box[HALF] * deviations.astype(box.dtype), box[AXIS]]))


class Pair(NamedTuple):
    offset: Array
    other_offset: Array
    turn: Array
    determinant: Array
    distance: Array
    least: Array
    most: Array

    @property
    def mahalanobis(self) -> Array:
        return np.asarray(self.distance / (self.determinant + EPS))

    @property
    def near(self) -> Array:
        return np.asarray(self.distance < self.determinant * FAR_APART)


def pair_of(first: Array, second: Array) -> Pair:
    own, other, apart = first[HALF] * first[HALF], second[HALF] * second[HALF], first[CENTER] - second[CENTER]
    offset, other_offset = to_frame(apart, first[AXIS]), to_frame(apart, second[AXIS])
    turn = to_frame(first[AXIS], second[AXIS])
    determinant = (own + other).prod(0) * (turn[0] * turn[0]) + (own + other[::-1]).prod(0) * (turn[1] * turn[1])
    distance = (offset * offset * own[::-1]).sum(0) + (other_offset * other_offset * other[::-1]).sum(0)
    least = (first[HALF] * second[HALF]).prod(0) * 4 + EPS
    return Pair(offset, other_offset, turn, determinant, distance, least, determinant + least * EPS)


class Likeness(NamedTuple):
    coefficient: Array
    gap: Array

    @property
    def hellinger(self) -> Array:
        return np.asarray(np.sqrt(np.maximum(self.gap, least_gap(self.gap)) + EPS))


def least_gap(like: Array) -> float:
    return EPS if like.itemsize == 4 else LEAST_GAP


def likeness_of(pair: Pair, mahalanobis: Array) -> Likeness:
    fall = exp_minus_one(mahalanobis, -0.25)
    coefficient = (fall + 1) * np.sqrt(pair.least / pair.most)
    lacking = pair.most - pair.least - fall * (fall + 2) * pair.least
    return Likeness(coefficient, lacking / (pair.most * (coefficient + 1)))


def measure(first: Array, second: Array) -> Array:
    pair = pair_of(first, second)
    return np.where(pair.near, np.maximum(1 - likeness_of(pair, pair.mahalanobis).hellinger, 0), 0)


def suppresses(kept: Array, candidates: Array, threshold: float) -> Array:
    coefficient, pair = _coefficient(threshold), pair_of(kept, candidates)
    mahalanobis = np.minimum(pair.distance * reciprocal(pair.determinant + EPS), FAR_APART)
    falling = exp_minus_one(mahalanobis, -0.25) + 1
    exceeds = pair.most * (coefficient * coefficient) < falling * falling * pair.least
    return np.asarray(exceeds & pair.near & (coefficient < 1 - EPS))


def _coefficient(threshold: float) -> float:
    """The Bhattacharyya coefficient at which ProbIoU is the threshold."""
    return threshold * (2 - threshold) + EPS


def spoiled(*sets: Array) -> bool:
    return _rotated.spoiled(*sets, farthest=REACH[4])
