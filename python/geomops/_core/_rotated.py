"""Rotated boxes in NumPy, in the steps of op_common/rotated.h. Arrays of boxes have their fields on the first axis."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from geomops._core._elementary import direction, in_frame
from geomops._runtime import checks, wide
from geomops._runtime.arrays import Array
from geomops._runtime.checks import Shape

FLAT, SOLID = 5, 7  # columns
CENTER, HALF, AXIS, ELEVATION = slice(0, 2), slice(2, 4), slice(4, 6), slice(6, 8)


class _Range(NamedTuple):
    shortest_side: float
    farthest_reach: float
    least_scale: float
    noise: float


_RANGES = {4: _Range(2.0**-30, 2.0**40, 2.0**-30, 2.0**-22), 8: _Range(2.0**-300, 2.0**300, 2.0**-60, 2.0**-51)}


class Overlap(NamedTuple):
    """The sizes of an overlap and of its two boxes, each times `scale`."""

    shared: Array
    first: Array
    second: Array
    scale: Array

    @property
    def union(self) -> Array:
        return np.asarray(self.first + self.second - self.shared)


def check_shape(name: str, shape: Shape) -> None:
    if len(shape) != 2 or shape[1] not in (FLAT, SOLID):
        raise checks.misshaped(name, "(N, 5) or (N, 7)", shape)


def from_above(boxes: Array) -> Array:
    return boxes if boxes.shape[1] == FLAT else boxes[:, [0, 1, 3, 4, 6]]


def fields(boxes: Array, farthest: float = np.inf) -> Array:
    """(n, 5) as (6, n), or (n, 7) as (8, n), in the type to compute in. An empty box has no size."""
    boxes = boxes.astype(wide.working_type(boxes), copy=False)
    x, y, width, height, angle = flat = np.ascontiguousarray(from_above(boxes).T)
    reach = (np.abs(x) + width) + (np.abs(y) + height) + angle * 0
    x, y, width, height, angle = np.where(_in_range(reach, np.minimum(width, height)) & (reach < farthest), flat, 0)
    result = [x, y, width / 2, height / 2, *direction(angle)]
    if boxes.shape[1] == SOLID:
        z, depth = upright = boxes.T[[2, 5]]
        z, depth = np.where(_in_range(np.abs(z) + depth, depth), upright, 0)
        result += [z, depth / 2]
    return np.stack(result)


def _in_range(reach: Array, shortest: Array) -> Array:
    limits = _RANGES[reach.itemsize]
    return np.asarray((reach < limits.farthest_reach) & (shortest > limits.shortest_side))


def bounds(box: Array) -> tuple[Array, Array]:
    """Corners of upright boxes with room for every rounding: if two are apart or only touch, `intersect` gives 0."""
    room = box[HALF].sum(0) * 2.0**-16 + np.abs(box[CENTER]) * np.finfo(box.dtype).eps * 2
    extent = _extent(box[HALF], np.abs(box[AXIS])) + room
    return box[CENTER] - extent, box[CENTER] + extent


def _extent(half: Array, slant: Array) -> Array:
    return np.asarray(slant * half[0] + slant[::-1] * half[1])


def to_frame(point: Array, axis: Array) -> Array:
    return np.stack(in_frame(point[0], point[1], axis[0], axis[1]))


def _window(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """The part of the second box that lies within the upright box around the first, in the second's frame."""
    axis = to_frame(first[AXIS], second[AXIS])
    slant = np.abs(axis)
    slant[0] = np.maximum(slant[0], 1 - slant[1])
    center = to_frame(first[CENTER] - second[CENTER], second[AXIS])
    extent = _extent(first[HALF], slant)
    high, minus_low = np.minimum(extent + center, second[HALF]), np.minimum(extent - center, second[HALF])
    return np.maximum(high + minus_low, 0), np.abs(to_frame(center - (high - minus_low) / 2, axis)), slant


def _corner(depth: Array, nearer: Array) -> Array:
    tip = np.minimum(depth, nearer)
    return np.asarray((depth * 2 - tip) * tip)


def _cuts(by_width: Array, by_height: Array, offset: Array, half: Array) -> Array:
    """What the four sides of a box cut off the window, times 2 * cosine * sine."""
    nearer, farther = np.minimum(by_width, by_height), np.maximum(by_width, by_height)
    middle = (nearer + farther) / 2 - half
    deep, shallow = np.maximum(middle + offset, 0), np.maximum(middle - offset, 0)
    beyond = np.minimum(np.maximum(deep - farther, 0), nearer)
    ends, flanks = _corner(shallow, nearer) + (_corner(deep, nearer) - beyond * beyond)
    return np.asarray(ends + flanks)


def intersect(first: Array, second: Array) -> Overlap:
    """Of two arrays of fields, (6 or 8, pairs), of which one may have a single box."""
    limits = _RANGES[first.itemsize]
    size, offset, slant = _window(first, second)
    scale = np.maximum(slant[0] * slant[1] * 2, limits.least_scale)
    shared = size[0] * size[1] * scale - _cuts(slant * size[0], slant[::-1] * size[1], offset, first[HALF])
    areas = [box[HALF].prod(0) * (scale * 4) for box in (first, second)]
    noise = first[HALF].sum(0) * second[HALF].sum(0) * limits.noise * scale
    shared = np.where(noise < shared, np.minimum(np.minimum(shared, areas[0]), areas[1]), 0)
    if len(first) < ELEVATION.stop:
        return Overlap(shared, areas[0], areas[1], scale)
    return Overlap(shared * shared_depth(first, second), areas[0] * (first[-1] * 2), areas[1] * (second[-1] * 2), scale)


def shared_depth(first: Array, second: Array) -> Array:
    (z, half), (other_z, other_half) = first[ELEVATION], second[ELEVATION]
    reach = np.maximum(half + other_half - np.abs(z - other_z), 0)
    return np.asarray(np.minimum(reach, np.minimum(half, other_half) * 2))


def spoiled(*sets: Array, farthest: float = _RANGES[4].farthest_reach) -> bool:
    """Whether rounding float64 boxes to float32 moves any too far, beside its own sides."""
    return any(_moved(boxes, farthest).any() for boxes in sets)


def _moved(boxes: Array, farthest: float) -> Array:
    axes, limits = boxes.shape[1] // 2, _RANGES[4]
    centers, sides, angle = boxes.T[:axes], boxes.T[axes:-1], boxes.T[-1]
    reach, shortest = np.abs(centers).sum(0) + sides.sum(0), sides.min(0)
    shift = wide.rounding(centers[:2]).sum(0) + wide.angle_error(angle) * sides[:2].max(0) / 2
    lifted = (wide.rounding(centers[2:]) > wide.TOLERANCE * sides[2:]).any(0)
    moved = (shift > wide.TOLERANCE * sides[:2].min(0)) | lifted
    lost = (shortest <= limits.shortest_side) | (reach >= farthest)
    return np.asarray((moved | lost) & _in_range(reach + angle * 0, shortest))
