"""What `geomops check` tries of farthest point sampling."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.random import Generator

from geomops import farthest_point_sample
from geomops._runtime.arrays import Array
from geomops._tools.scenes import Cases, cloud, float_types, narrowed, odd_boxes


def at_every_scale(rng: Generator, count: int) -> Array:
    """Points whose distances from the origin fall from 2^127 to 2^-125."""
    sides = rng.uniform(1, 2, (count, 3)) * rng.choice([-1, 1], (count, 3))
    return np.asarray(sides * 2.0 ** np.linspace(126.9, -125, count)[:, None], np.float32)


def _cases(rng: Generator) -> Cases:
    sample = partial(partial, farthest_point_sample)
    for size in 1, 9, 64, 65, 1024, 1025, 3073, 8193:
        yield f"2 x {size} points", sample(cloud(rng, 2 * size).reshape(2, size, 3), 70)
    yield "more samples than points", sample(cloud(rng, 1100), 1300)
    yield "a lattice, which is full of ties", sample(np.floor(12 * cloud(rng, 7000)), 300)
    for size in 300, 7000:
        yield f"{size} copies of points at every scale", sample(rng.choice(at_every_scale(rng, 30), size), 40)
    yield "150 clouds, some empty", sample(cloud(rng, 2350), 9, [0, 40, 7] * 50)
    for dtype in float_types():
        yield f"odd {dtype} points in a view", sample(narrowed(odd_boxes(rng, 3000), dtype)[:, :3], 40, [2000, 1000])


_KNOWN = partial(farthest_point_sample, [[0, 0, 0], [1, 0, 0], [-4, 0, 0], [4, 0, 0], [1, 0, 0]], 6)
KNOWN_ANSWERS = {"farthest_point_sample": (_KNOWN, np.array([0, 2, 3, 1, 4, 0], np.int32))}
CHECKS = {"farthest_point_sample": _cases}
