from functools import partial

from geomops import voxel_neighbors, voxel_reduce, voxelize
from geomops._tools.cases.voxels.scenes import random_cells
from stack_ball_query.samples import two_clouds
from support.sampling import Sample


def calls(rng, n):
    (points, counts), cells = two_clouds(rng, n), random_cells(rng, n, (2, 2, 3, 5))
    grid = (0.25, 0.25, 0.5), (0, 0, 0, 1, 1, 1)
    features = rng.random((n, 5), "float32")
    return {
        "voxelize": Sample(partial(voxelize, points, *grid, 3, 9), selects=True),
        "voxelize_padded": Sample(partial(voxelize, points, *grid, 3, 9, counts, padded=True)),
        "mean": Sample(partial(voxel_reduce, features, cells), selects=True),
        "max_padded": Sample(partial(voxel_reduce, features, cells, "max", padded=True)),
        "submanifold": Sample(partial(voxel_neighbors, cells, (2, 3, 5), 3, submanifold=True)),
        "strided": Sample(partial(voxel_neighbors, cells, (2, 3, 5), 3, stride=2, padding=1), selects=True),
        "strided_padded": Sample(partial(voxel_neighbors, cells, (2, 3, 5), 2, stride=(1, 1, 2), padded=True)),
    }
