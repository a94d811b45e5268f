"""A made-up street, as a camera's detector and a LiDAR see it."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from geomops._runtime.arrays import Array
from geomops._tools.cases.rotated.scenes import detections
from geomops._tools.scenes import proposals

# Boxes in an image of 400 x 400 pixels, far to near: three cars, then four people.
OBJECTS = np.array(
    [
        *([170, 176, 246, 214], [18, 192, 146, 254], [180, 270, 376, 362]),
        *([276, 158, 300, 226], [334, 150, 364, 232], [40, 276, 80, 384], [94, 280, 134, 386]),
    ],
    np.float32,
)
KINDS = np.repeat([0, 1], [3, 4])
# Cars about the LiDAR, in metres: the centre, the sides and the heading.
CARS = np.array(
    [
        [x, y, 0.9, 4.6, 2.0, 1.6, heading]
        for x, y, heading in [(7, 4, 2.5), (-5, 8, 0.2), (-9, -3, -0.7), (2, -8, 0.8), (10, -6, 1.6), (3, 11, -0.5)]
    ],
    np.float32,
)
SCANNER_HEIGHT = 1.7


def image_detections(rng: Generator) -> tuple[Array, Array]:
    """Boxes (N, 4) and scores (2, N). The further a box is off, the lower it scores."""
    source = np.repeat(np.arange(len(OBJECTS)), 24)
    boxes = proposals(rng, OBJECTS[source], jitter=0.07)
    error = np.abs(boxes - OBJECTS[source]).sum(axis=1) / (OBJECTS[source, 2:] - OBJECTS[source, :2]).sum(axis=1)
    scores = np.zeros((2, len(boxes)), np.float32)
    scores[KINDS[source], np.arange(len(boxes))] = np.exp(-5 * error) * rng.uniform(0.7, 1, len(boxes))
    return boxes, scores


def scan_detections(rng: Generator) -> tuple[Array, Array]:
    """Boxes (N, 7) and scores (N,), likewise."""
    boxes = detections(rng, CARS, 120)
    return boxes, np.exp(-np.abs(boxes[:, None] - CARS).sum(axis=2).min(axis=1))


def scan(rng: Generator) -> Array:
    """(N, 3), in random order. Each ray ends on the ground or on the first car in its way."""
    angle, ground = (grid.ravel() for grid in np.meshgrid(np.radians(np.arange(0, 360, 1.25)), np.geomspace(2, 18, 22)))
    reach = ground.copy()
    for x, y, _, length, width, _, heading in CARS:
        # In the car's frame, a ray is inside from its last entry between two opposite sides until its first exit.
        scanner, ray = -complex(x, y) * np.exp(-1j * heading), np.exp(1j * (angle - heading))
        along = (np.array([[-length], [length]]) / 2 - scanner.real) / ray.real
        across = (np.array([[-width], [width]]) / 2 - scanner.imag) / ray.imag
        first, last = np.maximum(along.min(0), across.min(0)), np.minimum(along.max(0), across.max(0))
        hit = (first > 0) & (first < last)
        reach[hit] = np.minimum(reach[hit], first[hit] + 0.2)  # a car is a little smaller than its box
    points = np.column_stack([reach * np.cos(angle), reach * np.sin(angle), SCANNER_HEIGHT * (1 - reach / ground)])
    return rng.permutation(points + rng.normal(0, 0.03, points.shape)).astype(np.float32)
