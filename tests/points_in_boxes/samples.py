from functools import partial

import numpy as np

import geomops
from geomops._tools.cases.points_in_boxes.scenes import scene
from support.sampling import Sample


def calls(rng, n):
    search = partial(geomops.points_in_boxes, *scene(rng, 2, n, n // 2))
    return {"first": Sample(search), "all": Sample(partial(search, mode="all", margin=0.25))}


def threaded(rng):
    points, boxes = scene(rng, 3, 70_000, 70)
    points[:, ::9] = np.nan
    search = partial(geomops.points_in_boxes, points, boxes)
    return {"first": Sample(search), "all": Sample(partial(search, mode="all"))}
