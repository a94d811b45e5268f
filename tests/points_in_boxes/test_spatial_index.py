"""Inputs meant to mislead the slabs of the cpu back end."""

from functools import partial

import numpy as np
import pytest

import geomops
from geomops._tools.cases.clouds import CLOUDS
from geomops._tools.cases.points_in_boxes.scenes import boxes_at, on_faces, scene
from points_in_boxes.reference import assert_both_modes
from support.spatial_index import uses_index

pytestmark = [pytest.mark.usefixtures("backend"), pytest.mark.backends("cpu")]


def assert_as_the_statement(points, boxes):
    assert_both_modes(points, boxes, geomops.points_in_boxes(points, boxes, "all", backend="numpy"))


@pytest.mark.parametrize("side", [1e-42, 1e-20, 0.01, 1, 4, 1e6, 1e38])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_awkward_clouds(rng, cloud, side):
    points = CLOUDS[cloud](rng, 4500).astype(np.float32)[None]
    with np.errstate(over="ignore"):
        assert_as_the_statement(points, boxes_at(rng, points[:, ::60], (side, side, 2 * side)))


@pytest.mark.parametrize("scale", [1e-40, 1e-7, 1, 1e20])
def test_slabs_as_thin_as_the_rounding_of_a_corner(rng, scale):
    """The points all lie by one corner of a box, which is at the origin, where floats are finest."""
    for box in scene(rng, 40, 0, 1)[1][:, 0].astype(np.float64):
        corners = on_faces(rng, np.array([[0, 0, 0, *box[3:]]]), 99)
        box[:3] = -corners[corners.sum(axis=1).argmax() if rng.random() < 0.5 else corners[:, 0].argmax()]
        box[:6] *= scale
        points = rng.normal(0, 3e-7 * scale + 1e-44, (1, 500, 3))
        assert_as_the_statement(points.astype(np.float32), np.float32([[box]]))


def test_the_slabs_are_in_use(rng):
    assert uses_index(partial(geomops.points_in_boxes, *scene(rng, 1, 500, 30)))
