import numpy as np
import pytest

import geomops
from geomops._tools.cases.rotated.scenes import cars
from rotated import reference
from support.common import assert_same
from support.float64 import ON_HOST, each_frame

pytestmark = [ON_HOST, pytest.mark.usefixtures("backend")]


@each_frame
@pytest.mark.parametrize("columns", [5, 7])
def test_iou_is_shapely_s(rng, frame, columns):
    boxes = cars(rng, 260, extent=30, columns=columns).astype(float)
    given = frame.turned(boxes)
    np.testing.assert_allclose(geomops.rotated_iou(given[:9], given), reference.pairwise(boxes[:9], boxes), atol=1e-7)
    ours = geomops.rotated_iou(given, given[::-1], aligned=True)
    np.testing.assert_allclose(ours[:, 0], reference.aligned(boxes, boxes[::-1]), atol=1e-7)


@each_frame
def test_nms_is_shapely_s(rng, frame):
    boxes, scores = cars(rng, 450, extent=150).astype(float), rng.random(450)
    assert_same(geomops.rotated_nms(frame.turned(boxes), scores, 0.2), reference.nms(boxes, scores, 0.2))


@pytest.mark.parametrize("turn", [np.pi / 2, 1, 0.1])
def test_long_boxes_that_cross(turn):
    first, second = np.array([[[0, 0, 5000, 1, 0.3]], [[0, 0, 5000, 1, 0.3 + turn]]])
    assert geomops.rotated_iou(first, second, "overlap").item() == pytest.approx(1 / np.sin(turn), rel=1e-6)


def test_an_angle_of_many_turns():
    first, second = np.array([[[0, 0, 4, 1, 1e7]], [[0, 0, 4, 1, np.arctan2(np.sin(1e7), np.cos(1e7))]]])
    assert geomops.rotated_iou(first, second).item() == 1
