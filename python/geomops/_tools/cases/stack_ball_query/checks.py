"""What `geomops check` tries of ball query."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from geomops import stack_ball_query
from geomops._tools.scenes import (
    EDGES,
    Cases,
    cloud,
    float_types,
    narrowed,
    odd_boxes,
)


def _cases(rng: Generator) -> Cases:
    def query(points: list[int], centers: list[int], radius: float, samples: int) -> partial[Any]:
        xyz = cloud(rng, sum(points)).T.copy()
        return partial(stack_ball_query, xyz, cloud(rng, sum(centers)), points, centers, radius, samples)

    for size in EDGES:
        yield f"2 x {size} points", query([size, size], [30, 23], (2 / size) ** (1 / 3), 12)
        yield f"K = {size}", query([9000], [5], 0.6, size)
    yield "4097 centres", query([100], [4097], 0.2, 4)
    yield "hollow balls", partial(query([5000], [70], 0.2, 16), min_radius=0.15)
    yield "300 batches, some empty", query([0, 40, 7] * 100, [2, 0, 3] * 100, 0.4, 5)
    for dtype in float_types():
        rows = narrowed(odd_boxes(rng, 3000), dtype)[:, :3]
        counts = np.array([2000, 1000], np.int32), np.array([60, 40], np.int32)
        yield f"odd {dtype} points in rows", partial(stack_ball_query, rows.T, rows[::30], *counts, 2, 32)
    directions = rng.normal(size=(3, 2000))
    sphere = (0.8 * directions / np.linalg.norm(directions, axis=0)).astype(np.float32)
    yield "points on the sphere", partial(stack_ball_query, sphere, [[0, 0, 0]], [2000], [1], 0.8, 2000)


_KNOWN = partial(stack_ball_query, [[5, 0.9, 0.1], [0, 0, 0], [0, 0, 0]], [[0, 0, 0], [0, 9, 0]], [3], [2], 1, 3)
KNOWN_ANSWERS = {"stack_ball_query": (_KNOWN, np.array([[1, 2, 1], [-1, 0, 0]], np.int32))}
CHECKS = {"stack_ball_query": _cases}
