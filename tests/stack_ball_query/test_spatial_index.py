"""Inputs meant to mislead the hash table of the cpu back end."""

from functools import partial

import numpy as np
import pytest

import geomops
from geomops._tools.cases.clouds import CLOUDS
from support.spatial_index import uses_index

POINTS, CENTERS = 3000, 300


def assert_same_balls(points, centers, radius, *sample_counts):
    """A short row is the start of a longer one."""
    query = partial(geomops.stack_ball_query, points.T, centers, [len(points)], [len(centers)], radius)
    expected = query(max(sample_counts), backend="numpy")
    for samples in sample_counts:
        np.testing.assert_array_equal(query(samples, backend="cpu"), expected[:, :samples])


@pytest.mark.parametrize("radius", [1e-30, 1e-20, 0.3, 0.5, 1, 3, 1e6, 1e30])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_ball_query(rng, cloud, radius):
    points = CLOUDS[cloud](rng, POINTS).astype(np.float32)
    assert_same_balls(points, points[:: POINTS // CENTERS], radius, 1, 12, 400)


@pytest.mark.parametrize("origin", [0, -77, 4096])
def test_points_on_the_rim_of_a_ball(rng, origin):
    centers = (rng.uniform(-15, 15, (CENTERS, 3)) + origin).astype(np.float32)
    offsets = np.vstack([np.eye(3), -np.eye(3)])[:, None] * rng.uniform(1 - 2e-6, 1 + 1e-6, (4, 1, CENTERS, 1))
    assert_same_balls((centers + 0.7 * offsets).astype(np.float32).reshape(-1, 3), centers, 0.7, 32)


@pytest.mark.parametrize("sign", [1, -1])
def test_planes_so_far_away_that_cubes_cannot_be_counted(rng, sign):
    points = CLOUDS["uniform"](rng, POINTS).astype(np.float32)
    for power in np.arange(30, 58, 0.7):
        points[:, 1] = sign * 2**power
        assert_same_balls(points, points[:: POINTS // CENTERS], 0.1, 12)


def test_points_on_the_faces_of_slabs(rng):
    """So many centres are cut into slabs along x, also on one thread. Each has a point just inside, on either side."""
    centers = rng.uniform(-30, 30, (9000, 3)).astype(np.float32)
    centers[:, 0] = np.round(centers[:, 0] / 10)
    points = np.float32(centers[::6] + rng.choice([-0.6999999, 0.6999999], (1500, 1)) * [1, 0, 0])
    assert_same_balls(points, centers, 0.7, 4)


@pytest.mark.parametrize("name", ["points_isprs_samp12", "points_nuscenes_sweep"])
def test_shuffled_scan(rng, load_data, name):
    points = rng.permutation(load_data(name)["xyz"])
    assert_same_balls(points, points[-CENTERS:], 0.8, 16)


@pytest.mark.parametrize("cloud", CLOUDS)
def test_the_table_is_in_use_for_small_balls_and_not_for_huge_ones(rng, cloud):
    points = CLOUDS[cloud](rng, POINTS).astype(np.float32)
    query = partial(geomops.stack_ball_query, points.T, points[:: POINTS // CENTERS], [POINTS], [CENTERS])
    small = {"identical": 1e-30, "very far": 1e-20}.get(cloud, 0.5)
    assert uses_index(partial(query, small, 12))
    assert not uses_index(partial(query, 1e30, 12))
