import numpy as np
import pytest
from scipy.spatial import cKDTree

import geomops
from support.common import assert_same
from support.float64 import ON_HOST, UTM, each_frame, sites, squared_distances

pytestmark = [ON_HOST, pytest.mark.usefixtures("backend")]
# With many centres and a small k they search in packets, and else one by one.
each_search = pytest.mark.parametrize(("step", "k"), [(1, 1), (1, 9), (40, 9), (9, 70)])


@each_frame
@each_search
def test_neighbours_are_scipy_s_whatever_else_is_in_the_batch(rng, frame, step, k):
    points = frame.points(sites(rng, 3, 300))
    centers = points[:, ::step] + 0.1 * frame.metre
    distances, indices = geomops.nearest_neighbors(points, centers, k)
    expected = [cKDTree(cloud).query(its, range(1, k + 1)) for cloud, its in zip(points, centers)]
    assert_same(indices, np.int32([rows for _, rows in expected]))
    if 1e-30 < frame.metre < 1e30:
        np.testing.assert_allclose(distances, [rows for rows, _ in expected], rtol=1e-7)


@each_search
@pytest.mark.parametrize("spacing", [1, 0.1])
def test_ties_and_near_ties_on_a_lattice(rng, step, k, spacing):
    points = rng.integers(7, size=(600, 3)) * spacing + UTM
    expected = [np.argsort(squared_distances(points, center), kind="stable")[:k] for center in points[::step]]
    assert_same(geomops.nearest_neighbors(points, points[::step], k)[1], np.int32(expected))


def test_a_point_is_its_own_nearest_beside_a_far_one():
    points = np.array([[5e5, 5400000, 0], [5e5, 5400000.2, 0], [5e5, 5401000, 0]])
    distances, indices = geomops.nearest_neighbors(points, points[1:2], 4)
    assert indices.tolist() == [[1, 0, 2, -1]]
    np.testing.assert_allclose(distances, [[0, 0.2, 999.8, np.inf]], rtol=1e-7)


def test_degrees_beside_one_height_in_metres(rng):
    points = rng.random((900, 3)) * [1e-3, 1e-3, 0] + [139.7, 35.6, 0]
    points[0, 2] = 100
    assert_same(geomops.nearest_neighbors(points, points[1:], 4)[1], np.int32(cKDTree(points).query(points[1:], 4)[1]))
