"""Upright boxes in NumPy. Arrays of boxes have x0, y0, x1, y1 on their first axis, and each step is rounded."""

from __future__ import annotations

from typing import Callable

import numpy as np

from geomops._runtime import wide
from geomops._runtime.arrays import Array

Measure = Callable[[Array, Array], Array]

FEW_SLIVERS = 64


def planes(boxes: Array) -> Array:
    """(n, 4) as (4, n), in the type to compute in."""
    return np.ascontiguousarray(boxes.T, wide.working_type(boxes))


def around_centers(boxes: Array) -> Array:
    """The corners of boxes that are given as x, y, width and height."""
    return np.concatenate([boxes[:2] - boxes[2:] / 2, boxes[:2] + boxes[2:] / 2])


def area(box: Array, eps: float = 0) -> Array:
    margin = box.dtype.type(eps)
    result: Array = ((box[2] - box[0]) + margin) * ((box[3] - box[1]) + margin)
    return result


def intersection(a: Array, b: Array, eps: float = 0) -> Array:
    margin, zero = a.dtype.type(eps), a.dtype.type(0)
    width = (np.minimum(a[2], b[2]) + margin) - np.maximum(a[0], b[0])
    height = (np.minimum(a[3], b[3]) + margin) - np.maximum(a[1], b[1])
    result: Array = np.maximum(width, zero) * np.maximum(height, zero)
    return result


def over_union(a: Array, b: Array, eps: float = 0) -> Array:
    shared = intersection(a, b, eps)
    result: Array = shared / ((area(a, eps) + area(b, eps)) - shared)
    return result


def spoiled(measure: Measure, first: Array, second: Array, eps: float = 0, aligned: bool = False) -> bool:
    """Whether rounding two sets of float64 boxes to float32 changes the `measure` of any pair too much."""

    def differs(a: Array, b: Array) -> bool:
        rounded = measure(a.astype(np.float32), b.astype(np.float32))
        return not np.allclose(rounded, measure(a, b), rtol=0, atol=wide.TOLERANCE, equal_nan=True)

    rows = _slivers(first, eps)
    columns = rows if second is first else _slivers(second, eps)
    if aligned:
        pairs = np.union1d(rows, columns)
        return pairs.size > 0 and differs(first[:, pairs], second[:, pairs])
    # Ordinary data has the odd sliver, which seldom overlaps anything enough to matter.
    return (
        max(rows.size, columns.size) > FEW_SLIVERS
        or any(differs(first[:, [row]], second) for row in rows)
        or (second is not first and any(differs(first, second[:, [column]]) for column in columns))
    )


def _slivers(boxes: Array, eps: float) -> Array:
    """The indices of the boxes with a side that rounding changes too much."""
    largest = max(boxes.max(initial=0), -boxes.min(initial=0)) + eps
    safe_side = max(largest * 2.0**-23 / wide.TOLERANCE, 1 / wide.LENGTH_RANGE)
    shortest = np.minimum(boxes[2] - boxes[0], boxes[3] - boxes[1])
    suspects = np.flatnonzero(~(shortest + eps > (safe_side if largest < wide.LENGTH_RANGE else np.inf)))
    if suspects.size == 0:
        return suspects
    low, high = boxes[:2, suspects], boxes[2:, suspects] + eps
    sides = np.abs(high - low)
    moved = wide.rounding(low) + wide.rounding(high) > wide.TOLERANCE * sides
    harmed = (moved | (sides > wide.LENGTH_RANGE) | (sides < 1 / wide.LENGTH_RANGE)) & (sides > 0) & (sides < np.inf)
    return suspects.compress(harmed.any(axis=0))
