"""Seeded boxes among points, and points on boxes."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from geomops._runtime.arrays import Array

Size = tuple[float, float, float]
CAR = 3.9, 1.6, 1.56


def boxes_at(rng: Generator, places: Array, size: Size = CAR) -> Array:
    """A box of about this size, at any heading, a little off each of the `places` (..., 3)."""
    centers = places + rng.normal(0, min(size) / 4, places.shape)
    sides, headings = size * rng.uniform(0.8, 1.2, places.shape), rng.uniform(-np.pi, np.pi, (*places.shape[:-1], 1))
    return np.concatenate([centers, sides, headings], axis=-1).astype(np.float32)


def scene(rng: Generator, clouds: int, points: int, boxes: int) -> tuple[Array, Array]:
    """The space grows with the boxes, so that some points are in none, some in one and some in several."""
    extent = np.array([1, 1, 0]) * (3 * boxes**0.5 + 1) + [0, 0, 1.5]
    cloud, places = (rng.random((clouds, count, 3)) * extent for count in (points, boxes))
    return cloud.astype(np.float32), boxes_at(rng, places)


def on_faces(rng: Generator, boxes: Array, count: int) -> Array:
    """(count, 3) points within rounding of a face, an edge or a corner of one of the `boxes` (T, 7)."""
    chosen = boxes[rng.integers(len(boxes), size=count)].astype(np.float64)
    along, across, up = (rng.uniform(-1, 1, (count, 3)).clip(-0.5, 0.5) * chosen[:, 3:6]).T
    cosine, sine = np.cos(chosen[:, 6]), np.sin(chosen[:, 6])
    shifts = np.stack([along * cosine - across * sine, along * sine + across * cosine, up], axis=1)
    return np.asarray(chosen[:, :3] + shifts, np.float32)
