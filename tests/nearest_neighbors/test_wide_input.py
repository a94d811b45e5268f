"""Neighbours among float64 and large integers: the right answer on the host, and a refusal on a device."""

import numpy as np
import pytest

import geomops
from support.common import assert_same, each
from support.wide_input import ON_DEVICE, ON_HOST, refusal_of

NORTH = 5_403_000
SEARCH = [[0, NORTH + y, 0] for y in (0.125, -0.0625, 0.03125)], [[0, NORTH, 0]], 2


@ON_HOST
def test_on_the_host(backend):
    assert_same(geomops.nearest_neighbors(*SEARCH), (np.float32([[0.03125, 0.0625]]), np.int32([[2, 1]])))
    assert geomops.nearest_neighbors([[2**30 + 3, 0, 0]], [[2**30, 0, 0]], 1)[0].tolist() == [[3]]


@ON_DEVICE
def test_on_a_device(backend):
    with refusal_of("xyz"):
        geomops.nearest_neighbors(*SEARCH)


@ON_DEVICE
def test_ordinary_input_is_rounded(backend, rng):
    points = 100 * rng.random((9000, 3))
    narrow = np.float32(points)
    assert_same(geomops.nearest_neighbors(points, points[:5], 3), geomops.nearest_neighbors(narrow, narrow[:5], 3))


UTM = np.array([5e5, 5.4e6, 0])
BLURRED = {
    "a close pair and a distant point": lambda rng: np.array([[0, 0, 0], [0, 0.2, 0], [0, 1000, 0]]) + UTM,
    "small objects far apart": lambda rng: rng.random((30, 100, 3)) + rng.uniform(0, 1e5, (30, 1, 3)) + UTM,
    "one such cloud among harmless ones": lambda rng: rng.random((9, 50, 3)) + np.eye(9)[4, :, None, None] * UTM,
    "a long road": lambda rng: np.arange(100_000)[:, None] * [0.8, 0.6, 0] + UTM,
    "degrees, and one height": lambda rng: np.r_[
        rng.random((5000, 3)) * [0.01, 0.01, 0] + [139, 35, 0], [[139, 35, 100]]
    ],
    "squares that underflow": lambda rng: rng.random((50, 3)) * 1e-30,
    "squares that overflow": lambda rng: rng.random((50, 3)) * 1e30,
}


@ON_DEVICE
@each("make", BLURRED)
def test_each_cloud_is_judged_by_its_own_spacing(backend, rng, make):
    points = make(rng)
    stack, counts = points.reshape(-1, 3), [points.shape[-2]] * (len(points) if points.ndim == 3 else 1)
    for call in (
        lambda: geomops.nearest_neighbors(points, points[..., :2, :], 1),
        lambda: geomops.nearest_neighbors(stack, stack, 1, counts, counts),
        lambda: geomops.farthest_point_sample(points, 2),
        lambda: geomops.farthest_point_sample(stack, 2, counts),
    ):
        with refusal_of("xyz"):
            call()


@ON_DEVICE
def test_the_distance_from_a_single_point_is_judged(backend):
    with refusal_of("xyz"):
        geomops.nearest_neighbors([UTM], [UTM + 0.2], 1)


@ON_DEVICE
@pytest.mark.parametrize("scan", ["kitti_000001", "nuscenes_sweep", "pcl_room_scan1"])
def test_a_real_scan_may_be_turned_and_moved(backend, load_data, scan):
    cosine, sine = np.cos(0.7), np.sin(0.7)
    points = load_data(f"points_{scan}")["xyz"] @ np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]]) + 30
    narrow = np.float32(points)
    assert_same(geomops.nearest_neighbors(points, points[:2], 3), geomops.nearest_neighbors(narrow, narrow[:2], 3))
    balls = [len(points)], [2], 0.1, 4
    assert_same(
        geomops.stack_ball_query(points.T, points[:2], *balls), geomops.stack_ball_query(narrow.T, narrow[:2], *balls)
    )
