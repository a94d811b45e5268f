"""Sampling of float64 and large integers: the right answer on the host, and a refusal on a device."""

import numpy as np

import geomops
from support.wide_input import ON_DEVICE, ON_HOST, refusal_of

POINTS = [[0, 5_403_000 + y, 0] for y in (0, 0.1, 0.21, 0.04)]


@ON_HOST
def test_on_the_host(backend):
    assert geomops.farthest_point_sample(POINTS, 4).tolist() == [0, 2, 1, 3]
    assert geomops.farthest_point_sample([[2**30 + x, 0, 0] for x in (0, 1, 3)], 3).tolist() == [0, 2, 1]


@ON_HOST
def test_clouds_that_lie_far_apart(backend):
    clouds = np.array([POINTS, POINTS]) + np.array([[[0, 0, 0]], [[0, 1e6, 0]]])
    assert geomops.farthest_point_sample(clouds, 4).tolist() == [[0, 2, 1, 3]] * 2


@ON_DEVICE
def test_on_a_device(backend):
    with refusal_of("xyz"):
        geomops.farthest_point_sample(POINTS, 4)


@ON_DEVICE
def test_ordinary_input_is_rounded(backend, rng):
    points = 100 * rng.random((900, 3))
    points[100:] = 0.1
    for each in points, points[100:]:
        assert (geomops.farthest_point_sample(each, 50) == geomops.farthest_point_sample(np.float32(each), 50)).all()
