"""The search for nearest neighbours on every back end."""

import numpy as np
import pytest

import geomops
from geomops._tools.cases.clouds import CLOUDS
from geomops._tools.scenes import cloud
from nearest_neighbors import reference
from support.common import assert_same, assert_same_quotients, each, edges
from support.shipped_data import motorcycle

pytestmark = pytest.mark.usefixtures("backend")
exhaustive = pytest.mark.exhaustive
SCANS = "points_kitti_000001", "points_nuscenes_sweep", "points_pcl_room_scan1", "points_isprs_samp12"
ORIGIN = [[0, 0, 0]]


def check(*arguments):
    assert_same(geomops.nearest_neighbors(*arguments, squared=True), reference.nearest_neighbors(*arguments))


def found(*arguments):
    return [part.tolist() for part in geomops.nearest_neighbors(*arguments, squared=True)]


def test_distances_are_not_squared_unless_that_is_asked_for():
    points = [[3, 4, 0], [0, 0, 2], [0.5, 0, 0], [9, 0, 0]]
    expected = np.float32([[0.5, 2, 5]]), np.int32([[2, 1, 0]])
    assert_same_quotients(geomops.nearest_neighbors(points, ORIGIN, 3), expected)
    assert found(points, ORIGIN, 3) == [[[0.25, 4, 25]], [[2, 1, 0]]]


@pytest.mark.parametrize("scale", [1e-23, 1e-20, 1, 1e18, 2e19])
def test_roots_of_squares_that_underflow_or_overflow(rng, scale):
    points = cloud(rng, 1500) * np.float32(scale)
    squares, indices = reference.nearest_neighbors(points, points[:20], 256)
    assert_same_quotients(geomops.nearest_neighbors(points, points[:20], 256), (np.sqrt(squares), indices))


def test_the_lower_index_wins_a_tie():
    assert found([[2, 0, 0], [0, -1, 0], [0, 2, 0], [1, 0, 0]], ORIGIN, 3)[1] == [[1, 3, 0]]


@pytest.mark.parametrize("k", [1, 3, 64, 65, 256])
@pytest.mark.parametrize("copies", [64, 65, 66, 300])
def test_the_first_copies_of_a_point_win(rng, k, copies):
    points = rng.permutation(np.vstack([cloud(rng, 200), np.zeros((copies, 3)), np.ones((copies, 3))])).astype("f4")
    check(points, points[:40], k)


@pytest.mark.parametrize(("points", "k"), [(600, 3), (2500, 16)])
def test_centres_that_repeat_or_are_so_far_that_most_points_tie(rng, points, k):
    points = rng.normal(0, 10, (points, 3)).astype(np.float32)
    far = rng.normal(size=(60, 3)) * 10 ** rng.uniform(7, 11, (60, 1))
    check(points, rng.permutation(np.vstack([points[:30], far, [[1e10] * 3, [0] * 3] * 70])).astype(np.float32), k)


def test_missing_neighbours():
    assert found([[1, 0, 0], [2, 0, 0]], ORIGIN * 2, 3, [0, 2], [1, 1]) == [
        [[np.inf] * 3, [1, 4, np.inf]],
        [[-1] * 3, [0, 1, -1]],
    ]
    assert found([], ORIGIN, 1) == [[[np.inf]], [[-1]]]


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf, 2.0**63])
def test_what_is_not_finite_or_too_far_has_no_neighbours(odd):
    points = np.float32([[odd, 0, 0], [1, 0, 0]])
    assert found(points, np.float32([[0, 0, 0], [0, odd, 0]]), 2) == [[[1, np.inf], [np.inf] * 2], [[1, -1], [-1] * 2]]


def test_no_centres():
    for xyz, centers, counts in ([], [], ()), ([], [], ([], [])), (np.zeros((2, 5, 3)), np.zeros((2, 0, 3)), ()):
        assert {part.shape[-2:] for part in geomops.nearest_neighbors(xyz, centers, 4, *counts)} == {(0, 4)}


@pytest.mark.parametrize("k", [3, 17])
def test_cloud_sizes_at_every_edge(rng, k):
    counts = [count for count in edges(6145) if count >= k]
    check(cloud(rng, sum(counts)), cloud(rng, 2 * len(counts)), k, counts, [2] * len(counts))


@pytest.mark.parametrize("k", [1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 24, 25, 32, 33, 64, 65, 127, 128, 129, 255, 256])
def test_k_at_every_edge(rng, k):
    check(cloud(rng, 4200), cloud(rng, 9), k)


@pytest.mark.parametrize("points", [5, 9, 130])
def test_dense_clouds_that_end_beside_the_edge_of_a_block(rng, points):
    check(cloud(rng, 70 * points).reshape(70, points, 3), cloud(rng, 70 * 3).reshape(70, 3, 3), 4)


@each("make", CLOUDS)
@pytest.mark.parametrize("k", [3, 40])
@pytest.mark.parametrize(("points", "step"), [(4200, 70), pytest.param(20000, 5, marks=exhaustive)])
def test_awkward_clouds(rng, make, k, points, step):
    xyz = make(rng, points).astype(np.float32)
    check(xyz, xyz[::step], k)


@each("make", CLOUDS)
@pytest.mark.parametrize(("k", "centers"), [(1, 255), (3, 257), (16, 273), (64, 600), (65, 600)])
@pytest.mark.backends("cpu")
def test_centres_that_are_many_for_their_cloud(rng, make, k, centers):
    xyz = make(rng, 600).astype(np.float32)
    check(xyz, rng.permutation(xyz)[:centers], k)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("name", SCANS)
@pytest.mark.parametrize(
    ("centers", "k"), [pytest.param(56, 16, marks=pytest.mark.slow), pytest.param(2048, 128, marks=exhaustive)]
)
@pytest.mark.backends("numpy", "cpu", "sim", "npu")
def test_scans(load_data, rng, name, centers, k, shuffled):
    points = load_data(name)["xyz"]
    check(rng.permutation(points) if shuffled else points, rng.choice(points, centers, replace=False), k)


def test_a_depth_map_gives_scipys_distances():
    spatial = pytest.importorskip("scipy.spatial")
    points, centers = motorcycle()[::4], motorcycle()[1::400]
    distances, _ = spatial.cKDTree(points).query(centers, 3)
    np.testing.assert_allclose(geomops.nearest_neighbors(points, centers, 3)[0], distances, rtol=1e-6)


@exhaustive
@pytest.mark.backends("cpu", "sim", "npu")
def test_a_million_points(rng):
    check(np.round(300 * cloud(rng, 1_000_000)), np.round(300 * cloud(rng, 100)), 16)
