import numpy as np
import pytest
from scipy.spatial import cKDTree

import geomops
from support.float64 import ON_HOST, each_frame, sites

pytestmark = [ON_HOST, pytest.mark.usefixtures("backend")]


def check(clouds, centers, radius):
    counts = [[len(cloud) for cloud in each] for each in (clouds, centers)]
    rows = geomops.stack_ball_query(np.concatenate(clouds).T, np.concatenate(centers), *counts, radius, 8)
    balls = [cKDTree(cloud).query_ball_point(its, radius, return_sorted=True) for cloud, its in zip(clouds, centers)]
    assert rows.tolist() == [(ball + ball[:1] * 8)[:8] for cloud in balls for ball in cloud]


@each_frame
@pytest.mark.parametrize(("clouds", "count"), [(30, 9), (2, 1500)])
def test_balls_are_scipy_s(rng, frame, clouds, count):
    points = frame.points(sites(rng, clouds, count))
    check(points, points[:, ::5], 0.3 * frame.metre)


@pytest.mark.parametrize("power", [44, 50, 52])
def test_balls_that_are_a_few_steps_of_float64_wide(rng, power):
    points = 2.0**power + rng.integers(40, size=(1, 2000, 3))
    check(points, points[:, ::10], 2.1)


def test_radii_are_not_rounded():
    points = np.outer([1, 0, 0], [0.3, np.nextafter(0.3, 0), 0.1, np.nextafter(0.1, 0)])
    assert geomops.stack_ball_query(points, [[0, 0, 0]], [4], [1], 0.3, 3, min_radius=0.1).tolist() == [[1, 2, 1]]
