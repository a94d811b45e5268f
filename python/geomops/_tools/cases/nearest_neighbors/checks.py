"""What `geomops check` tries of the search for nearest neighbours."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.random import Generator

from geomops import nearest_neighbors
from geomops._tools.scenes import Cases, cloud, float_types, narrowed, odd_boxes


def _cases(rng: Generator) -> Cases:
    search = partial(partial, nearest_neighbors)
    for size in 3, 9, 64, 65, 1025, 2049, 8193:
        yield f"2 x {size} points", search(*(cloud(rng, 2 * n).reshape(2, n, 3) for n in (size, 30)), 3)
    for k in 1, 8, 9, 33, 128, 256:
        yield f"k = {k}", search(cloud(rng, 5000), cloud(rng, 9), k)
    yield "4097 centres", search(cloud(rng, 100), cloud(rng, 4097), 3, squared=True)
    yield "a lattice, which is full of ties", search(np.floor(5 * cloud(rng, 7000)), np.floor(5 * cloud(rng, 70)), 80)
    yield "150 clouds, some empty", search(cloud(rng, 2350), cloud(rng, 250), 9, [0, 40, 7] * 50, [2, 0, 3] * 50)
    for dtype in float_types():
        rows = narrowed(odd_boxes(rng, 3000), dtype)[:, :3]
        yield f"odd {dtype} points in a view", search(rows, rows[::30], 16, [2000, 1000], [60, 40])


_KNOWN = partial(nearest_neighbors, [[3, 4, 0], [0, 0, 2], [0.5, 0, 0], [9, 0, 0]], [[0, 0, 0]], 3)
KNOWN_ANSWERS = {"nearest_neighbors": (_KNOWN, (np.array([[0.5, 2, 5]], np.float32), np.array([[2, 1, 0]], np.int32)))}
CHECKS = {"nearest_neighbors": _cases}
INEXACT = {"nearest_neighbors"}
