"""What `geomops check` tries of the operators on voxels."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.random import Generator

from geomops import voxel_neighbors, voxel_reduce, voxelize
from geomops._tools.cases.voxels.scenes import SECOND, on_edges, random_cells
from geomops._tools.scenes import Cases, cloud, float_types, narrowed, odd_boxes

_COARSE = (0.1, 0.1, 0.25), (0, 0, 0, 0.9, 1, 1)
_WIDE = (2**30, 2**30, 3, 2**20)


def _voxelize(rng: Generator) -> Cases:
    call = partial(partial, voxelize)
    for size in 1, 65, 1025, 4097:
        yield f"{size} points", call(cloud(rng, size), *_COARSE, 5, 300, padded=size < 100)
    yield "points on the edges of cells", call(on_edges(rng, 2000, *SECOND), *SECOND, 2, 2000)
    yield "30 clouds, past 2^31 cells", call(on_edges(rng, 900, *SECOND), *SECOND, 2, 25, [30] * 30)
    yield "one full voxel", call(np.full((700, 3), 0.5, np.float32), *_COARSE, 100, 9)
    for dtype in float_types():
        rows = narrowed(odd_boxes(rng, 300), dtype)[:, :3]
        yield f"odd {dtype} points in a view", call(rows, (9, 9, 9), (0, 0, 0, 900, 900, 900), 3, 90, [200, 0, 100])


def _reduce(rng: Generator) -> Cases:
    for reduce in "mean", "sum", "max":
        for dtype, (rows, channels) in zip(float_types(), [(4097, 4), (300, 65), (129, 64)]):
            inputs = narrowed(rng.normal(size=(rows, channels)), dtype), random_cells(rng, rows, (2, 3, 9, 9))
            yield f"{reduce} of {rows} x {channels} {dtype}", partial(voxel_reduce, *inputs, reduce, padded=rows < 200)
    cells = np.tile(random_cells(rng, 300, _WIDE), (2, 1)).astype(np.int64)
    yield "cells of 82 bits", partial(voxel_reduce, cloud(rng, 600), cells, "sum")


def _neighbors(rng: Generator) -> Cases:
    call = partial(partial, voxel_neighbors)
    for size in 1, 257, 4097:
        cells = random_cells(rng, size, (2, 9, 20, 20))
        yield f"{size} cells, submanifold", call(cells, (9, 20, 20), 3, submanifold=True)
        yield f"{size} cells, stride 2", call(cells[:1100], (9, 20, 20), 3, stride=2, padding=1, padded=size < 300)
    cells = random_cells(rng, 200, (2, 5, 9, 9))
    yield "a dilated kernel", call(cells, (5, 9, 9), (2, 5, 4), stride=(1, 2, 3), padding=2, dilation=(3, 1, 2))
    far = cells * np.array([2**29, 1, 1, 1], np.int32) + np.array([0, 0, 2**19, 0], np.int32)
    yield "far cells", call(far, (5, 2**20, 9), 3, submanifold=True)


def _ints(*rows: object) -> np.typing.NDArray[np.int32]:
    return np.array(rows, np.int32)


_CELLS = _ints([0, 0, 0, 2], [0, 0, 0, 0], [0, 0, 0, 2])
KNOWN_ANSWERS = {
    "voxelize": (
        partial(voxelize, [[2.5, 0, 0], [0.5, 0, 0], [9, 0, 0], [2, 0, 0]], (1, 1, 1), (0, 0, 0, 4, 1, 1), 2, 9),
        (_CELLS[:2], _ints([0, 3], [1, -1]), _ints(2, 1)),
    ),
    "voxel_reduce": (
        partial(voxel_reduce, np.array([[1], [5], [2]], np.float32), _CELLS, "sum"),
        (np.array([[5], [3]], np.float32), _CELLS[1:], _ints(1, 0, 1)),
    ),
    "voxel_neighbors": (
        partial(voxel_neighbors, _CELLS[:2], (1, 1, 3), (1, 1, 3)),
        (_CELLS[1:2], _ints([1, -1, 0])),
    ),
}
CHECKS = {"voxelize": _voxelize, "voxel_reduce": _reduce, "voxel_neighbors": _neighbors}
INEXACT = {"voxel_reduce"}
