"""Ball query on real scans. The default run takes a part of each file; --exhaustive takes everything."""

import pytest

import geomops
from stack_ball_query import reference
from support.common import assert_same
from support.shipped_data import motorcycle

pytestmark = pytest.mark.usefixtures("backend")
exhaustive = pytest.mark.exhaustive
SCANS = {
    "points_kitti_000001": (0.8, 16),
    "points_nuscenes_sweep": (0.8, 16),
    "points_pcl_room_scan1": (0.2, 64),
    "points_isprs_samp12": (2.0, 32),
}


@pytest.mark.parametrize("name", SCANS)
@pytest.mark.parametrize("centers", [96, pytest.param(2048, marks=exhaustive)])
def test_stack_ball_query_on_scans(load_data, rng, name, centers):
    points = load_data(name)["xyz"]
    arguments = points.T, rng.choice(points, centers, replace=False), [len(points)], [centers], *SCANS[name]
    assert_same(geomops.stack_ball_query(*arguments), reference.stack_ball_query(*arguments))


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_depth_map(rng, shuffled):
    points = rng.permutation(motorcycle()) if shuffled else motorcycle()
    arguments = points.T, rng.choice(points, 96, replace=False), [len(points)], [96], 0.05, 32
    assert_same(geomops.stack_ball_query(*arguments), reference.stack_ball_query(*arguments))
