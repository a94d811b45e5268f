"""The kernels of points in boxes on two cores, where small inputs already take every loop through several turns."""

import numpy as np
import pytest

import geomops
from geomops._tools.cases.points_in_boxes.scenes import scene
from points_in_boxes.reference import check
from support.common import FLOAT_TYPES, STRIDED_LAYOUTS, assert_same, cast, each

pytestmark = pytest.mark.usefixtures("two_simulated_cores")


@pytest.mark.parametrize("boxes", [1, 31, 50, 64, 77])
def test_tiles_that_share_their_boxes(rng, boxes):
    check(*scene(rng, 3, 1100, boxes))


def test_tiles_that_shrink_from_chunk_to_chunk(rng):
    check(*scene(rng, 1, 1100, 1700))


@pytest.mark.parametrize("box", [0, 600])
def test_tiles_that_empty_before_the_last_chunk(rng, box):
    points, boxes = scene(rng, 1, 1100, 1100)
    boxes[0, box, 3:6] = 1000
    expected = geomops.points_in_boxes(points, boxes, backend="numpy")
    assert expected.max() == box
    assert_same(geomops.points_in_boxes(points, boxes), expected)


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@each("layout", {"contiguous": np.array, **STRIDED_LAYOUTS})
def test_rows_that_travel_in_pieces(rng, layout, dtype):
    check(*(layout(cast(array, dtype)) for array in scene(rng, 1, 1000, 9)))
    check(*(layout(cast(array, dtype)) for array in scene(rng, 1, 9, 800)))
