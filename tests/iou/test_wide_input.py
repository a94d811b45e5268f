"""IoU of float64 and large integers: the right answer on the host, and a refusal where a device would spoil it."""

import numpy as np
import pytest

import geomops
from geomops._tools.scenes import random_boxes
from iou import reference
from support.common import assert_same, each
from support.wide_input import (
    ON_DEVICE,
    ON_HOST,
    SPOILED_PAIRS,
    city,
    ordinary_boxes,
    refusal_of,
)


@ON_HOST
@each("boxes", SPOILED_PAIRS)
def test_on_the_host(backend, boxes):
    overlap = geomops.iou(boxes, boxes)
    assert overlap.dtype == np.float32
    np.testing.assert_allclose(overlap, [[1, 1 / 3], [1 / 3, 1]], rtol=1e-6)
    np.testing.assert_allclose(geomops.iou(boxes, boxes[::-1], "iof", aligned=True), [[0.5], [0.5]], rtol=1e-6)


@ON_HOST
def test_a_city_of_boxes(backend, rng):
    boxes, overlaps = city(rng)
    np.testing.assert_allclose(geomops.iou(boxes, boxes), overlaps, atol=1e-7)


@ON_HOST
@pytest.mark.parametrize("mode", ["giou", "diou", "ciou"])
def test_penalized_modes_on_the_host(backend, rng, mode):
    boxes = random_boxes(rng, 40).astype(float) + 5e9
    np.testing.assert_allclose(geomops.iou(boxes, boxes, mode), reference.penalized(boxes, boxes, mode)[0], atol=1e-7)


@ON_DEVICE
@each("boxes", SPOILED_PAIRS)
def test_on_a_device(backend, boxes):
    with refusal_of("bboxes"):
        geomops.iou(boxes, boxes)


@ON_DEVICE
def test_ordinary_input_is_rounded(backend, rng):
    boxes = ordinary_boxes(rng)
    narrow = boxes.astype(np.float32)
    assert_same(geomops.iou(boxes, boxes[6:]), geomops.iou(narrow, narrow[6:]))
