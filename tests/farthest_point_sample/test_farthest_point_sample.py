"""Farthest point sampling on every back end."""

import numpy as np
import pytest

import geomops
from farthest_point_sample import reference
from geomops._core.farthest_point_sample import run_repeating
from geomops._ops._arrays import on_arrays
from geomops._tools.cases.clouds import CLOUDS
from geomops._tools.cases.farthest_point_sample.checks import at_every_scale
from geomops._tools.scenes import cloud
from support.common import assert_same, each, edges
from support.shipped_data import motorcycle

pytestmark = pytest.mark.usefixtures("backend")
exhaustive = pytest.mark.exhaustive
SCANS = "points_kitti_000001", "points_nuscenes_sweep", "points_pcl_room_scan1", "points_isprs_samp12"


def check(*arguments):
    assert_same(geomops.farthest_point_sample(*arguments), reference.farthest_point_sample(*arguments))


def along_x(*places):
    return np.float32([[x, 0, 0] for x in places]).reshape(-1, 3)


def test_the_lower_index_wins_a_tie():
    assert geomops.farthest_point_sample(along_x(0, 1, -4, 4, 1), 4).tolist() == [0, 2, 3, 1]


def test_every_index_comes_once_before_the_first_sample_repeats():
    assert geomops.farthest_point_sample(along_x(0, 4, 1, 4, 1, 9), 8).tolist() == [0, 5, 1, 2, 3, 4, 0, 0]
    assert geomops.farthest_point_sample(along_x(np.nan, 0, -0.0, np.inf, 0), 4).tolist() == [1, 2, 4, 1]


def test_the_form_for_drop_ins_takes_no_copy_of_a_sample():
    assert on_arrays(run_repeating, None, along_x(0, 4, 1, 4, 1, 9), 6, None).tolist() == [0, 5, 1, 2, 0, 0]


def test_points_that_are_not_finite_are_left_out():
    assert geomops.farthest_point_sample(along_x(np.nan, 1, np.inf, 2, -np.inf, 5), 5).tolist() == [1, 5, 3, 1, 1]
    assert geomops.farthest_point_sample(along_x(np.nan, np.inf), 2).tolist() == [-1, -1]


@pytest.mark.parametrize("unit", [2.0**-149, 1e-30, 1e-21, 1e-11, 1, 1e5, 1e19, 1e30, 3e37])
def test_the_farthest_at_any_scale(unit):
    assert geomops.farthest_point_sample(along_x(-9, -8, 0, 9, 3) * np.float32(unit), 5).tolist() == [0, 3, 2, 4, 1]


def test_indices_are_local_to_their_cloud():
    indices = geomops.farthest_point_sample(along_x(0, 1, 3, 7, 8), 3, [3, 0, 2])
    assert indices.tolist() == [[0, 2, 1], [-1, -1, -1], [0, 1, 0]]


def test_nothing_to_do():
    assert geomops.farthest_point_sample([], 2).tolist() == [-1, -1]
    assert geomops.farthest_point_sample(np.zeros((0, 5, 3)), 2).shape == (0, 2)
    assert geomops.farthest_point_sample([], 2, []).shape == (0, 2)
    assert geomops.farthest_point_sample(along_x(1), 0).shape == (0,)


def test_cloud_sizes_at_every_edge(rng):
    counts = edges(6145)
    check(cloud(rng, sum(counts)), 12, counts)


@pytest.mark.parametrize("samples", [1, 1023, 1024, 1025, 2049])
@pytest.mark.parametrize("points", [70, pytest.param(1024, marks=pytest.mark.slow)])
def test_sample_counts_at_every_edge(rng, points, samples):
    check(cloud(rng, points), samples)


@each("make", CLOUDS)
@pytest.mark.parametrize(("points", "samples"), [(6200, 50), pytest.param(20000, 3000, marks=exhaustive)])
def test_awkward_clouds(rng, make, points, samples):
    check(make(rng, points).astype(np.float32), samples)


@pytest.mark.parametrize("power", [-100, -66, -35, 17, 65, 127])
def test_another_unit_gives_the_same_samples(rng, power):
    points = cloud(rng, 1500)
    scaled = geomops.farthest_point_sample(points * np.float32(2.0**power), 40)
    assert_same(scaled, reference.farthest_point_sample(points, 40))


@pytest.mark.parametrize("points", [200, 1500, 6200])
def test_clouds_that_hold_every_scale(rng, points):
    xyz = rng.choice(at_every_scale(rng, 45), points)
    check(xyz, 60)
    assert_same(on_arrays(run_repeating, None, xyz, 60, None), reference.pointnet_sample(xyz, 60))


def test_padding_at_the_largest_float_leaves_the_others_their_order(rng):
    """As `nan_to_num` makes it of infinities."""
    points = cloud(rng, 1500) / 100
    points[5::7] = np.finfo(np.float32).max * rng.choice([-1, 1], points[5::7].shape)
    check(points, 40)


@pytest.mark.parametrize("points", [1500, 6200])
def test_more_samples_than_distinct_points(rng, points):
    check(rng.choice(cloud(rng, 40), points), 60)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("name", SCANS)
@pytest.mark.parametrize("samples", [pytest.param(24, marks=pytest.mark.slow), pytest.param(2048, marks=exhaustive)])
@pytest.mark.backends("numpy", "cpu", "sim", "npu")
def test_scans(load_data, rng, name, samples, shuffled):
    points = load_data(name)["xyz"]
    check(rng.permutation(points) if shuffled else points, samples)


def test_a_depth_map():
    check(motorcycle()[::8], 100)


@exhaustive
@pytest.mark.backends("cpu", "sim", "npu")
def test_a_million_points(rng):
    """There are more nominees than fit on chip."""
    check(np.round(300 * cloud(rng, 1_000_000)), 300)
