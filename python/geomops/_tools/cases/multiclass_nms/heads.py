"""Seeded output of a detector's head: (B, 4 + C, N), with boxes as centre and size."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from geomops._runtime.arrays import Array
from geomops._tools.scenes import clustered_boxes


def joined(corners: Array, scores: Array) -> Array:
    """Of (B, N, 4) corners and (B, C, N) scores."""
    low, high = corners[..., :2], corners[..., 2:]
    return np.concatenate([((low + high) / 2).swapaxes(1, 2), (high - low).swapaxes(1, 2), scores], axis=1)


def trained(rng: Generator, images: int, classes: int, anchors: int) -> Array:
    """A tenth of the anchors see something, and each of those has a few likely classes."""
    corners = clustered_boxes(rng, images * anchors, objects=300).reshape(images, anchors, 4)
    scores = np.full((images, classes, anchors), 1e-5, np.float32)
    image, anchor = np.nonzero(rng.random((images, anchors)) < 0.1)
    for _ in range(6):
        scores[image, rng.integers(classes, size=len(image)), anchor] = rng.random(len(image)) ** 30
    return joined(corners, scores)


def with_classes_last(head: Array) -> Array:
    """The same values, lying in memory as (B, N, 4 + C)."""
    return np.ascontiguousarray(head.swapaxes(1, 2)).swapaxes(1, 2)


def views(head: Array) -> tuple[Array, Array]:
    """Its boxes and scores."""
    return head[:, :4].swapaxes(1, 2), head[:, 4:]
