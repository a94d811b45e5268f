"""Seeded inputs for the demo, the self-check, the benchmarks and the tests."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from geomops._runtime.arrays import Array, bfloat16

Cases = Iterator[tuple[str, partial[Any]]]  # a description, and a call that lacks only its back end

EDGES = (1, 7, 8, 9, 63, 64, 65, 255, 256, 257, 1023, 1025, 2047, 2049, 4097, 8193)
ODD_VALUES = [np.nan, np.inf, -np.inf, 3e38, -3e38, 1e-42]


def random_boxes(rng: Generator, count: int, extent: float = 200, shortest: float = 10, longest: float = 100) -> Array:
    corner = rng.uniform(0, extent, (count, 2))
    return np.hstack([corner, corner + rng.uniform(shortest, longest, (count, 2))]).astype(np.float32)


def proposals(rng: Generator, objects: Array, jitter: float = 0.1) -> Array:
    """What a detector makes of each box of `objects`: the same, with every side a little off."""
    size = np.tile(objects[:, 2:] - objects[:, :2], 2)
    boxes: Array = objects + rng.normal(0, jitter, objects.shape) * size
    return boxes.astype(np.float32)


def clustered_boxes(rng: Generator, count: int, objects: int = 20) -> Array:
    return proposals(rng, random_boxes(rng, objects, extent=800)[rng.integers(objects, size=count)])


def odd_boxes(rng: Generator, count: int) -> Array:
    """On a coarse grid, so that equal IoUs abound; many are inverted or flat, and some are not finite."""
    corner = rng.integers(-4, 5, (count, 2))
    boxes = np.hstack([corner, corner + rng.integers(-1, 7, (count, 2))]).astype(np.float32)
    odd = rng.random(boxes.shape) < 0.02
    boxes[odd] = rng.choice([np.nan, np.inf, -np.inf, -0.0, 3e38, -3e38], np.count_nonzero(odd))
    return boxes


def tied_scores(rng: Generator, *shape: int) -> Array:
    """Sixty-four values within [-0.25, 0.75), exact in every float type."""
    return (rng.integers(-16, 48, shape) / 64).astype(np.float32)


def threshold_pairs(rng: Generator, pairs: int, threshold: float) -> Array:
    """Rows 2i and 2i + 1 overlap only each other, with an IoU within a few ULP of `threshold`."""
    boxes = np.zeros((pairs, 2, 4), np.float32)
    boxes[:, :, 1] = 8 * np.arange(pairs)[:, None]
    boxes[:, :, 3] = boxes[:, :, 1] + rng.integers(1, 8, (pairs, 1))
    boxes[:, 0, 2] = rng.integers(1, 1000, pairs)
    boxes[:, 1, 2] = boxes[:, 0, 2] * (threshold * (1 + rng.integers(-3, 4, pairs) * 2.0**-24))
    return boxes.reshape(-1, 4)


def cloud(rng: Generator, count: int) -> Array:
    """(count, 3) points in the unit cube."""
    return rng.random((count, 3), np.float32)


def float_types() -> list[np.dtype[np.generic]]:
    return [np.dtype(np.float32), np.dtype(np.float16), bfloat16()]


def odd_scores(rng: Generator, *shape: int) -> Array:
    return rng.choice(np.array([np.nan, -np.inf, -1, -0.0, 0, 0.5, np.inf], np.float32), shape)


def narrowed(array: Array, dtype: np.dtype[np.generic]) -> Array:
    with np.errstate(all="ignore"):
        return array.astype(dtype)


def spoiled(rng: Generator, array: Array) -> Array:
    count = array.size // 20
    array.flat[rng.choice(array.size, count)] = rng.choice(ODD_VALUES, count)
    return array


def with_first_row(array: Array, row: list[float]) -> Array:
    array[0] = row
    return array


def corner_and_size(boxes: Array) -> Array:
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(np.float64)
