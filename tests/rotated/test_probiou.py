"""ProbIoU on every back end: its definition in float64, and the NumPy statement's bits."""

import numpy as np
import pytest

import geomops
from geomops._tools.cases.rotated.scenes import cars, detections, odd_boxes
from rotated import reference
from support.common import FLOAT_TYPES, assert_same, assert_same_compounds, cast

pytestmark = pytest.mark.usefixtures("backend")


def check(first, second, aligned=False):
    arguments = first, second, "probiou", aligned
    assert_same_compounds(geomops.rotated_iou(*arguments), geomops.rotated_iou(*arguments, backend="numpy"))


@pytest.mark.parametrize("scale", [0.003, 0.1, 1, 300])
@pytest.mark.parametrize("aspect", [1, 100])
def test_the_definition(rng, scale, aspect):
    boxes = detections(rng, cars(rng, 8, 12), 70) * np.float32([scale, scale, scale * aspect, scale, 1])
    expected = reference.pairwise(boxes[:30], boxes[30:], "probiou")
    np.testing.assert_allclose(geomops.rotated_iou(boxes[:30], boxes[30:], "probiou"), expected, rtol=0, atol=1e-5)
    assert expected.max() > 0.5


def test_a_box_against_itself(rng):
    boxes = cars(rng, 100, 1000)
    np.testing.assert_allclose(geomops.rotated_iou(boxes, boxes, "probiou", True), 1 - 2e-7**0.5, rtol=0, atol=4e-4)


@pytest.mark.parametrize("sides", [(10, 0), (0, 0), (10, 1e-6), (1e-3, 1e-3)])
def test_flat_and_tiny_boxes_far_apart_do_not_overlap(sides):
    """ultralytics gives 0.9995."""
    first, second = np.float32([[[0, 0, *sides, 0]], [[sides[0] * 5 + 1, 0, *sides, 0]]])
    assert geomops.rotated_iou(first, second, "probiou").item() == 0
    assert geomops.rotated_nms(np.vstack([first, second]), [2, 1], 0.5, overlap="probiou").tolist() == [0, 1]


@pytest.mark.parametrize("value", [0, -2, 2.0**30, np.nan, np.inf])
def test_an_empty_box_overlaps_nothing(value):
    boxes = np.float32([[0, 0, value, 4, 0.5], [0, 0, 4, value, 0.5], [0, 0, 4, 4, 0.5]])
    overlap = geomops.rotated_iou(boxes, boxes, "probiou").ravel()
    assert overlap[-1] > 0.999
    assert_same(overlap[:-1], np.zeros(8, np.float32))


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_odd_boxes(rng, dtype):
    boxes = cast(odd_boxes(rng, 130), dtype)
    check(boxes, boxes[:60])
    check(boxes[:3], boxes)
    check(boxes, boxes[::-1], aligned=True)
