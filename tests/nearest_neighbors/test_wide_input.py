"""Neighbours among float64 and large integers: the right answer on the host, and a warning on a device."""

import numpy as np

import geomops
from support.common import assert_same
from support.wide_input import ON_DEVICE, ON_HOST, quietly_and_with_the_kernels, warning_at

NORTH = 5_403_000
SEARCH = [[0, NORTH + y, 0] for y in (0.125, -0.0625, 0.03125)], [[0, NORTH, 0]], 2


@ON_HOST
def test_on_the_host(backend):
    assert_same(geomops.nearest_neighbors(*SEARCH), (np.float32([[0.03125, 0.0625]]), np.int32([[2, 1]])))
    assert geomops.nearest_neighbors([[2**30 + 3, 0, 0]], [[2**30, 0, 0]], 1)[0].tolist() == [[3]]


@ON_DEVICE
def test_on_a_device(backend):
    with warning_at(__file__, "xyz"):
        geomops.nearest_neighbors(*SEARCH)


@quietly_and_with_the_kernels
def test_ordinary_input_is_rounded(backend, rng):
    points = 100 * rng.random((9000, 3))
    narrow = np.float32(points)
    assert_same(geomops.nearest_neighbors(points, points[:5], 3), geomops.nearest_neighbors(narrow, narrow[:5], 3))
