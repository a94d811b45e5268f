import numpy as np
import pytest

import geomops
from geomops._tools.cases.points_in_boxes.scenes import scene
from points_in_boxes.reference import assert_both_modes, holds
from support.float64 import ON_HOST, each_frame

pytestmark = [ON_HOST, pytest.mark.usefixtures("backend")]


@each_frame
@pytest.mark.parametrize(("count", "boxes"), [(9, 1), (4097, 9), (300, 65)])
def test_points_are_where_shapely_has_them(rng, frame, count, boxes):
    points, solids = (array.astype(float) for array in scene(rng, 2, count, boxes))
    margin = 0.1 * (frame.metre < 1e38)
    assert_both_modes(frame.points(points), frame.turned(solids), holds(points, solids, margin), margin * frame.metre)


def test_a_point_just_inside_a_large_box():
    assert geomops.points_in_boxes([[[5e5, 5400149.8, 0]]], [[[5e5, 5.4e6, 0, 300, 300, 300, 0]]]) == 0


@pytest.mark.parametrize(("offset", "expected"), [(0.2, -1), (0.09, 0)])
def test_a_box_that_is_all_margin(offset, expected):
    points, boxes = [[[5e5, 5.4e6 + offset, 0]]], [[[5e5, 5.4e6, 0, 0, 0, 1000, 0]]]
    assert geomops.points_in_boxes(points, boxes, margin=0.1) == expected


def test_margin_is_not_rounded():
    points = np.array([[[0.1, 0, 0], [np.nextafter(0.1, 0), 0, 0]]])
    assert geomops.points_in_boxes(points, [[[0, 0, 0, 0, 0, 1, 0]]], margin=0.1).tolist() == [[-1, 0]]
