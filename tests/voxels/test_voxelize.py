import numpy as np
import pytest

from geomops import voxelize
from geomops._tools.cases.voxels.scenes import PILLARS, SECOND, on_edges
from geomops._tools.scenes import cloud
from support.common import FLOAT_TYPES, LAYOUTS, assert_refused, assert_same, cast, each, each_refusal, zeros
from voxels import reference

COARSE = (0.05, 0.1, 0.25), (0, 0, 0, 0.9, 1, 1)


def check(*arguments):
    assert_same(voxelize(*arguments), reference.voxelize(*arguments))


@pytest.mark.parametrize("size", [0, 1, 63, 64, 65, 1023, 1025, 4096, 4097])
def test_sizes(backend, rng, size):
    check(cloud(rng, size), *COARSE, 3, 500)


@pytest.mark.parametrize(("max_points", "max_voxels"), [(1, 0), (1, 1), (8, 3), (9, 2**40), (64, 9), (65, 9), (300, 9)])
def test_limits(backend, rng, max_points, max_voxels):
    check(cloud(rng, 600) ** 3, (0.5, 0.5, 0.5), (0, 0, 0, 1, 1, 1), max_points, max_voxels, [0, 400, 0, 200, 0])


@each(
    "grid",
    {
        "second": SECOND,
        "pillars": PILLARS,
        "longest": ((0.3, 1e-3, 7), (0, -500, -1, 0.3 * 2**20, 500, 7e6 - 1)),
        "tiny": ((3e-12, 1e-9, 0.1), (0, 0, 0, 3e-9, 1e-7, 0.7)),
    },
)
def test_points_on_the_edges_of_cells(backend, rng, grid):
    check(on_edges(rng, 1500, *grid), *grid, 2, 1500)


def test_30_kitti_grids(backend, rng):
    points = on_edges(rng, 20, *SECOND)
    check(np.tile(points, (60, 1)), *SECOND, 2, 15, [40] * 30)


def test_many_small_clouds_around_a_large_one(backend, rng):
    counts = [*rng.integers(9, size=300), 700, *rng.integers(70, size=30)]
    check(cloud(rng, sum(counts)), *COARSE, 2, 40, counts)


@pytest.mark.parametrize("max_points", [4032, 4097])
def test_a_few_very_long_rows(two_simulated_cores, rng, max_points):
    check(cloud(rng, 6000) ** 20, (0.5, 0.5, 0.25), (0, 0, 0, 1, 1, 1), max_points, 16)


def test_one_full_voxel(backend):
    check(np.full((2100, 3), 0.5, np.float32), *COARSE, 70, 5)


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_odd_points(backend, rng, dtype):
    points = cloud(rng, 300)
    points.flat[::7] = rng.choice([np.nan, np.inf, -np.inf, 3e38, -3e38, 1e10, -0.0, -1e-44, 1], 129)
    check(cast(points, dtype), *COARSE, 2, 300)


def test_no_point_on_the_grid(backend, rng):
    check(cloud(rng, 100) + 5, *COARSE, 2, 300)


@each("layout", LAYOUTS)
def test_views(backend, rng, layout):
    points, counts = cloud(rng, 90), np.array([50, 40])
    assert_same(
        voxelize(layout(points), *COARSE, 2, 30, layout(counts)), reference.voxelize(points, *COARSE, 2, 30, counts)
    )


def test_padded(backend, rng):
    arguments = cloud(rng, 90), *COARSE, 3, 40, [20, 70]
    expected = reference.voxelize(*arguments)
    full = map(reference.padded, expected, [80] * 3, [-1, -1, 0])
    assert_same(voxelize(*arguments, padded=True), (*full, np.array([len(expected[0])])))


def test_a_half_cell_rounds_up(backend):
    assert voxelize([[1.1, 0, 0]], (0.4, 1, 1), (0, 0, 0, 1, 1, 1), 1, 1)[0].tolist() == [[0, 0, 0, 2]]


def test_map_coordinates(backend, rng):
    arguments = cloud(rng, 200) + np.array([5e5, 5e6, 0]), COARSE[0], (5e5, 5e6, 0, 5e5 + 1, 5e6 + 1, 1), 2, 200
    if backend in ("numpy", "cpu"):
        return check(*arguments)
    with pytest.raises(ValueError, match="a device has only float32"):
        voxelize(*arguments)


@pytest.mark.slow
@pytest.mark.backends("numpy", "cpu", "sim")
def test_a_real_scan(backend, load_data):
    check(load_data("points_kitti_000001")["xyz"], *SECOND, 5, 40_000)


@each_refusal(
    ({"xyz": zeros(5, 4)}, ValueError, "(N, 3)"),
    ({"xyz": zeros(2**24 + 1, 3)}, ValueError, "at most 16777216"),
    ({"voxel_size": (1, 1)}, ValueError, "3 numbers"),
    ({"voxel_size": (1, 0, 1)}, ValueError, "from 2^-40"),
    ({"bounds": (0, 0, 0, 1, np.nan, 1)}, ValueError, "within 2^40"),
    ({"bounds": (0, 0, 0, 1, -1, 1)}, ValueError, "must span 1 to"),
    ({"max_points": -1}, ValueError, "from 1 to"),
    ({"max_voxels": -1}, ValueError, "at least 0"),
    ({"xyz_batch_cnt": [2, 2]}, ValueError, "must sum to 5"),
)
def test_refusals(refusal):
    assert_refused(
        refusal, voxelize, xyz=zeros(5, 3), voxel_size=COARSE[0], bounds=COARSE[1], max_points=2, max_voxels=2
    )
