"""`geomops demo`: a made-up street, as a detector and a LiDAR see it."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable

import numpy as np
from numpy.random import Generator

from geomops import farthest_point_sample, iou, non_max_suppression, stack_ball_query
from geomops._runtime.arrays import Array
from geomops._tools import picture
from geomops._tools.chips import division_ulps
from geomops._tools.compare import first_difference
from geomops._tools.scenes import proposals

# Boxes in an image of 400 x 400 pixels, far to near.
CARS = [[170, 176, 246, 214], [18, 192, 146, 254], [180, 270, 376, 362]]
PEOPLE = [[276, 158, 300, 226], [334, 150, 364, 232], [40, 276, 80, 384], [94, 280, 134, 386]]
# Round obstacles about the LiDAR: x, y and radius in metres.
OBSTACLES = [[7, 4, 1.6], [-6, 8, 1.8], [-9, -4, 1.5], [3, -8, 1.2], [11, -6, 0.6], [2, 11, 0.5], [-3, -12, 0.6]]
RADIUS, SAMPLES = 2.0, 48


def run(backend: str, output: Path) -> bool:
    """Writes the picture, and says whether every result agrees with NumPy's."""
    differences = []

    def compared(operator: Callable[..., Any], *arguments: Any) -> Array:
        result: Array = operator(*arguments, backend=backend)
        difference = first_difference(result, operator(*arguments, backend="numpy"), division_ulps(backend))
        differences.append(difference)
        shapes = f"{', '.join(str(np.shape(each) or each) for each in arguments[:2])} -> {result.shape}"
        print(f"  {operator.__name__:21} {shapes:38} {difference or 'same as NumPy'}")
        return result

    rng = np.random.default_rng(1)
    objects = np.array(CARS + PEOPLE, np.float32)
    kinds = np.repeat([0, 1], [len(CARS), len(PEOPLE)])
    boxes, scores = _detect(rng, objects, kinds)
    selected = compared(non_max_suppression, boxes[None], scores[None], 100, 0.4, 0.25)
    kept = boxes[selected[:, 2]]
    overlaps = compared(iou, kept, objects).max(axis=1)

    points = _scan(rng)
    inside = points[np.linalg.norm(points, axis=1) < 13]  # keeps the balls within the picture
    centers = inside[compared(farthest_point_sample, inside, 12)]
    balls = compared(stack_ball_query, points.T, centers, [len(points)], [len(centers)], RADIUS, SAMPLES)

    street = picture.street(objects, kinds)
    before = picture.detections(boxes, scores.argmax(axis=0), scores.max(axis=0))
    after = picture.selections(kept, selected[:, 1], overlaps)
    panels = {
        f"{len(boxes)} detections": street + before,
        f"NMS keeps {len(kept)}, shown with their IoU": street + after,
        f"Ball query: the first {SAMPLES} points within {RADIUS:g} m": picture.balls(points, centers, balls, RADIUS),
    }
    output.write_text(picture.document(panels))
    print(f"wrote {output}")
    return not any(differences)


def _detect(rng: Generator, objects: Array, kinds: Array) -> tuple[Array, Array]:
    """Boxes (N, 4) and scores (2, N). The further a box is off, the lower it scores."""
    source = np.repeat(np.arange(len(objects)), 24)
    boxes = proposals(rng, objects[source], jitter=0.07)
    error = np.abs(boxes - objects[source]).sum(axis=1) / (objects[source, 2:] - objects[source, :2]).sum(axis=1)
    scores = np.zeros((2, len(boxes)), np.float32)
    scores[kinds[source], np.arange(len(boxes))] = np.exp(-5 * error) * rng.uniform(0.7, 1, len(boxes))
    return boxes, scores


def _scan(rng: Generator) -> Array:
    """(N, 3), in random order. Each ray ends on the ground or on the first obstacle in its way."""
    angle, ground = (grid.ravel() for grid in np.meshgrid(np.radians(np.arange(0, 360, 1.25)), np.geomspace(2, 18, 22)))
    ray = np.column_stack([np.cos(angle), np.sin(angle)])
    reach = ground.copy()
    for x, y, radius in OBSTACLES:
        along, aside = ray @ [x, y], ray @ [-y, x]
        hit = (along > 0) & (np.abs(aside) < radius)
        reach[hit] = np.minimum(reach[hit], along[hit] - np.sqrt(radius**2 - aside[hit] ** 2))
    points = np.column_stack([ray * reach[:, None], 1.7 * (1 - reach / ground)])
    return rng.permutation(points + rng.normal(0, 0.03, points.shape)).astype(np.float32)
