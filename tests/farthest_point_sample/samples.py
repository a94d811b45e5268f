from functools import partial

import numpy as np

from geomops import farthest_point_sample
from geomops._tools.cases.clouds import CLOUDS
from geomops._tools.scenes import cloud
from stack_ball_query.samples import two_clouds
from support.sampling import Sample


def calls(rng, n):
    points, counts = two_clouds(rng, n)
    return {
        "one_cloud": Sample(partial(farthest_point_sample, points, 9)),
        "dense": Sample(partial(farthest_point_sample, cloud(rng, 2 * n).reshape(2, n, 3), 9)),
        "stacked": Sample(partial(farthest_point_sample, points, 9, counts)),
    }


def drop_ins(rng, n):
    from geomops.torch._compat._searching import sample  # imports torch

    return {"repeating": Sample(partial(sample, cloud(rng, 2 * n).reshape(2, n, 3), 9), built_ins=True)}


def threaded(rng):
    points = CLOUDS["not finite"](rng, 24000).astype(np.float32)
    return {
        "dense": Sample(partial(farthest_point_sample, points.reshape(4, -1, 3), 300)),
        "uneven_clouds": Sample(partial(farthest_point_sample, points, 300, [4097, 0, 4096, 4097, 11700, 10])),
    }
