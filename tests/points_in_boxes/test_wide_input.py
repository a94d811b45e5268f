"""Points in boxes of float64 and large integers: the right answer on the host, and a refusal on a device."""

import numpy as np
import pytest

import geomops
from geomops._tools.cases.points_in_boxes.scenes import scene
from points_in_boxes.reference import assert_both_modes, holds
from support.common import assert_same
from support.wide_input import ON_DEVICE, ON_HOST, refusal_of

NORTH = 5_403_000.0
# In each, the first point is inside and the second is not.
SPOILED = {
    "points": ([[0, NORTH + 0.9, 0], [0, NORTH + 1.1, 0]], [0, NORTH, 0, 2, 2, 2, 0]),
    "centre": ([[0, NORTH + 1, 0], [0, NORTH - 1, 0]], [0, NORTH + 0.1, 0, 2, 2, 2, 0]),
    "pillar": ([[0, NORTH + 1, 9], [0, NORTH - 1, 0]], [0, NORTH + 0.1, 0, 2, 2, np.inf, 0]),
    "flat": ([[0, NORTH + 1, 0], [0, NORTH - 1, 0]], [0, NORTH + 0.1, 0, 2, 2, 0, 0]),
    "heading": ([[9, 0, 0], [0, 9, 0]], [0, 0, 0, 20, 1, 1, 2**27 * np.pi]),
    "integers": ([[2**30 + 1, 0, 0], [2**30 + 3, 0, 0]], [2**30, 0, 0, 4, 4, 4, 0]),
    "tiny": ([[1e-60, 0, 0], [3e-60, 0, 0]], [0, 0, 0, 4e-60, 4e-60, 4e-60, 0]),
    "huge": ([[1e60, 0, 0], [3e60, 0, 0]], [0, 0, 0, 4e60, 4e60, 4e60, 0]),
}
each_spoiled = pytest.mark.parametrize(("points", "box"), SPOILED.values(), ids=SPOILED)


@ON_HOST
@each_spoiled
def test_on_the_host(backend, points, box):
    assert geomops.points_in_boxes([points], [[box]]).tolist() == [[0, -1]]


@ON_HOST
def test_a_scene_in_map_coordinates(backend, rng):
    points, boxes = (array.astype(np.float64) for array in scene(rng, 2, 500, 40))
    points[..., :2] += 512_000.1, NORTH
    boxes[..., :2] += 512_000.1, NORTH
    assert_both_modes(points, boxes, holds(points, boxes))


@ON_DEVICE
@each_spoiled
def test_on_a_device(backend, points, box):
    with refusal_of("(points|boxes)"):
        geomops.points_in_boxes([points], [[box]])


@ON_DEVICE
def test_ordinary_input_is_rounded(backend, rng):
    """Neither padding nor a stray point, box or height is a reason to leave float32."""
    points, boxes = (array * np.float64(1.1) for array in scene(rng, 1, 300, 30))
    points[0, :2] = [1e9 + 0.1, 0, 0], [np.nan, np.inf, 0]
    boxes[0, :3] = [0] * 7, [np.nan] * 7, [0.1, 0.1, 0.1, -1, -1, -1, 0.1]
    expected = geomops.points_in_boxes(np.float32(points), np.float32(boxes), margin=1e-5)
    assert_same(geomops.points_in_boxes(points, boxes, margin=1e-5), expected)
    points[0, 0], boxes[0, 3, 5] = 0, 1e30
    assert geomops.points_in_boxes(points, boxes).shape == (1, 300)


def test_a_margin_counts_as_a_side(backend):
    call = [[[5e5, NORTH + 0.2, 0]]], [[[5e5, NORTH, 0, 0, 0, 1000, 0]]], "first", 0.1
    if backend in ("numpy", "cpu"):
        assert geomops.points_in_boxes(*call).tolist() == [[-1]]
    else:
        with refusal_of("points"):
            geomops.points_in_boxes(*call)
