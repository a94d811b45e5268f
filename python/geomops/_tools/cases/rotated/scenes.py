"""Seeded rotated boxes, for the self-check, the benchmarks and the tests."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from geomops._runtime.arrays import Array
from geomops._tools.scenes import ODD_VALUES


def cars(rng: Generator, count: int, extent: float = 10, columns: int = 5) -> Array:
    """In metres, at any heading, on a square of this side."""
    low, high = [0, 0, -1, 3.5, 1.5, 1.4, -np.pi], [extent, extent, 0, 5, 2.1, 1.9, np.pi]
    boxes = rng.uniform(low, high, (count, 7)).astype(np.float32)
    return boxes if columns == 7 else np.ascontiguousarray(boxes[:, [0, 1, 3, 4, 6]])


def detections(rng: Generator, objects: Array, count: int) -> Array:
    """What a detector makes of some cars: each many times, a little off."""
    spread = [0.3, 0.3, 0.1, 0.2, 0.1, 0.1, 0.1] if objects.shape[1] == 7 else [0.3, 0.3, 0.2, 0.1, 0.1]
    boxes = objects[rng.integers(len(objects), size=count)] + rng.normal(0, spread, (count, len(spread)))
    return np.asarray(boxes, np.float32)


def parked(rng: Generator, count: int) -> Array:
    """Cars of which no two overlap."""
    boxes, side = cars(rng, count, extent=0.5), int(count**0.5) + 1
    boxes[:, :2] += 6 * np.stack(np.divmod(rng.permutation(count), side), axis=1)
    return boxes


def needles(boxes: Array, angles: Array | float, length: float = 600) -> Array:
    """Boxes of width 1 in the places of these."""
    return np.column_stack(np.broadcast_arrays(*boxes.T[:2], length, 1, angles)).astype(boxes.dtype)


def odd_boxes(rng: Generator, count: int, columns: int = 5) -> Array:
    """On a coarse grid and at multiples of 45 degrees, so that edges coincide; many are empty, some not finite."""
    centers, sides = (rng.integers(-1, most, (count, columns // 2)) for most in (4, 7))
    boxes = np.hstack([centers, sides, rng.integers(-8, 9, (count, 1)) * np.pi / 4]).astype(np.float32)
    odd = rng.random(boxes.shape) < 0.02
    boxes[odd] = rng.choice([*ODD_VALUES, -0.0, 1e6], np.count_nonzero(odd))
    return boxes


def threshold_pairs(rng: Generator, pairs: int, threshold: float) -> Array:
    """Rows 2i and 2i + 1 overlap only each other, with an IoU within rounding of `threshold`."""
    boxes = parked(rng, pairs).repeat(2, axis=0)
    boxes[1::2, 2] *= threshold
    return boxes


def probiou_pairs(rng: Generator, pairs: int, threshold: float, scale: float = 1) -> Array:
    """Rows 2i and 2i + 1 are alike, and as far apart as gives a ProbIoU within rounding of `threshold`."""
    boxes = parked(rng, pairs).astype(np.float64).repeat(2, axis=0) * [5 * scale, 5 * scale, scale, scale, 1]
    _, _, width, height, angle = boxes[1::2].T
    determinant = (width * height / 6) ** 2
    distance = -np.log(threshold * (2 - threshold) + 1e-7) - np.log(determinant / (determinant + 1e-7) + 1e-7) / 2
    squared = np.minimum(4 * distance * (determinant + 1e-7) / determinant, 68)
    boxes[1::2, :2] += (np.sqrt(squared / 6) * width * [np.cos(angle), np.sin(angle)]).T
    return boxes.astype(np.float32)
