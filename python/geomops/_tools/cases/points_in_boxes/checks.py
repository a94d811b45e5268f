"""What `geomops check` tries of points in boxes."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.random import Generator

from geomops import points_in_boxes
from geomops._core.points_in_boxes import MODES
from geomops._tools.cases.points_in_boxes.scenes import on_faces, scene
from geomops._tools.scenes import EDGES, Cases, float_types, narrowed, spoiled


def _cases(rng: Generator) -> Cases:
    for mode in MODES:
        search = partial(points_in_boxes, mode=mode)
        for size in EDGES:
            yield f"{mode} of 2 x {size} points", partial(search, *scene(rng, 2, size, 21))
            yield f"{mode} of {size} boxes", partial(search, *scene(rng, 1, 70, size))
        yield f"{mode} of 100 clouds, with a margin", partial(search, *scene(rng, 100, 40, 5), margin=0.25)
        for dtype in float_types():
            points, boxes = (narrowed(spoiled(rng, array), dtype) for array in scene(rng, 1, 1000, 150))
            yield f"{mode} of odd {dtype} views", partial(search, points[:, ::2], boxes[:, ::2])
        boxes = scene(rng, 1, 0, 100)[1]
        yield f"{mode} of points on faces", partial(search, on_faces(rng, boxes[0], 2000)[None], boxes)


_KNOWN = partial(
    points_in_boxes, [[[0, 0, 1], [2, 2, 0], [2, -2, 0]]], [[[0, 0, 0, 2, 2, 2, 0], [0, 0, 0, 6, 1, 2, 0.8]]]
)
KNOWN_ANSWERS = {"points_in_boxes": (_KNOWN, np.array([[0, 1, -1]], np.int32))}
CHECKS = {"points_in_boxes": _cases}
