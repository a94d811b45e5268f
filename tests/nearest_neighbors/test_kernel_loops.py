"""The kernels that find neighbours on few cores, where small inputs already take every loop through several turns."""

import numpy as np
import pytest

import geomops
from geomops._tools.scenes import cloud
from nearest_neighbors import reference
from support.common import assert_same

pytestmark = pytest.mark.usefixtures("two_simulated_cores")
each_k = pytest.mark.parametrize("k", [3, 20, 130])


def check(*arguments):
    assert_same(geomops.nearest_neighbors(*arguments, squared=True), reference.nearest_neighbors(*arguments))


@each_k
def test_clouds_with_short_groups(rng, k):
    point_counts, center_counts = [4200, 130, 0, 700, 1100], [20, 70, 0, 9, 5]
    check(cloud(rng, sum(point_counts)), cloud(rng, sum(center_counts)), k, point_counts, center_counts)


@each_k
def test_lists_that_change_over_several_sets_of_candidates(rng, k):
    """The points come ever closer."""
    check(cloud(rng, 9000) * np.linspace(3, 1, 9000, dtype=np.float32)[:, None], 2 * cloud(rng, 20), k)


@each_k
def test_more_ties_than_a_row_has_room_for(rng, k):
    points = np.round(cloud(rng, 4000))
    check(points, np.vstack([points[:5], np.float32([[0.5, 0.5, 0.5]]), cloud(rng, 5)]), k)


def test_more_rows_than_a_tile(rng):
    points, centers = cloud(rng, 40), cloud(rng, 1100)
    squares, indices = reference.nearest_neighbors(points, centers, 3)
    assert_same(geomops.nearest_neighbors(points, centers, 3), (np.sqrt(squares), indices))


@each_k
def test_equal_centres_share_a_list(rng, k):
    centers = rng.choice(np.vstack([cloud(rng, 5), np.float32([[1e10] * 3, [0, 0, 0], [-0.0, 0, 0]])]), 70)
    check(cloud(rng, 1100), centers, k)


@pytest.mark.parametrize("strays", [1, 9, 70])
def test_stray_centres_get_a_pass_of_their_own(rng, strays):
    centers = cloud(rng, 70)
    centers[:strays] = rng.normal(0, 100, (strays, 3))
    check(cloud(rng, 8300), centers, 3)
