from functools import partial

import numpy as np

from geomops import nearest_neighbors
from geomops._tools.cases.clouds import CLOUDS
from geomops._tools.scenes import cloud
from stack_ball_query.samples import two_clouds
from support.sampling import Sample


def calls(rng, n):
    (points, counts), (centers, center_counts) = two_clouds(rng, n), two_clouds(rng, n // 2)
    dense = (cloud(rng, 2 * size).reshape(2, size, 3) for size in (n, n // 2))
    return {
        "one_cloud": Sample(partial(nearest_neighbors, points, centers, 3)),
        "dense": Sample(partial(nearest_neighbors, *dense, 9, squared=True)),
        "stacked": Sample(partial(nearest_neighbors, points, centers, 5, counts, center_counts)),
    }


def drop_ins(rng, n):
    from geomops.torch._ops.nearest_neighbors import search  # imports torch

    def constant(xyz, centers):
        return search(xyz, centers, 3, None, None, False, None)

    return {"constant": Sample(partial(constant, cloud(rng, n), cloud(rng, n // 2)))}


def threaded(rng):
    points, centers = (CLOUDS["not finite"](rng, size).astype(np.float32) for size in (9000, 6000))
    search = partial(nearest_neighbors, points, centers, 9)
    return {
        "one_cloud": Sample(search),
        "uneven_clouds": Sample(partial(search, [4097, 0, 4097, 800, 6], [4097, 5, 1000, 0, 898])),
    }
