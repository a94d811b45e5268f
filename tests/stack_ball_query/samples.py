from functools import partial

import numpy as np

import geomops
from geomops._tools.cases.clouds import CLOUDS
from geomops._tools.scenes import cloud
from support.sampling import Sample


def two_clouds(rng, size):
    first = rng.integers(size // 3, size // 2 + 1)
    return cloud(rng, size), np.int32([first, size - first])


def calls(rng, n):
    (points, counts), (centers, center_counts) = two_clouds(rng, n), two_clouds(rng, n // 2)
    call = partial(geomops.stack_ball_query, points.T.copy(), centers, counts, center_counts, 0.3, 5)
    return {"two_clouds": Sample(call), "hollow": Sample(partial(call, min_radius=0.15))}


def drop_ins(rng, n):
    (points, counts), (centers, center_counts) = two_clouds(rng, n), two_clouds(rng, n // 2)
    query, group = partial(geomops.torch.ball_query, 0, 0.3, 5), geomops.torch.QueryAndGroup(0.3, 5)
    features = rng.random((n, 6), np.float32)
    return {
        "stacked": Sample(partial(query, points, centers, counts, center_counts)),
        "dense": Sample(partial(geomops.torch.ball_query, 0.2, 0.3, 5, points[None], centers[None]), built_ins=True),
        "grouped": Sample(partial(group, points, counts, centers, center_counts, features), built_ins=True),
    }


def threaded(rng):
    points, centers = (CLOUDS["not finite"](rng, size).astype(np.float32) for size in (3000, 9000))
    query = partial(geomops.stack_ball_query, points.T, centers)
    return {
        "one_cloud": Sample(partial(query, [3000], [9000], 1, 9)),
        "uneven_clouds": Sample(partial(query, [500, 0, 2000, 400, 100], [1000, 5, 7000, 0, 995], 1, 9)),
    }
