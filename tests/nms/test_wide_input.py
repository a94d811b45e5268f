"""NMS of float64 and large integers: the right answer on the host, and a refusal where a device would spoil it."""

import numpy as np
import pytest

import geomops
from support.common import (
    A,
    assert_same,
    each,
)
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
    for threshold, kept in (0.34, [0, 1]), (0.33, [0]):
        assert geomops.nms(boxes, [0.9, 0.8], threshold).tolist() == kept
        assert geomops.nms(boxes, [0.9, 0.8], threshold, padded=True)[0].tolist() == [*kept, -1][:2]
        assert geomops.non_max_suppression([boxes], [[[0.9, 0.8]]], 9, threshold)[:, 2].tolist() == kept


@ON_HOST
def test_centres_and_sizes_that_float32_holds_but_whose_corners_it_does_not(backend):
    boxes = [[[2**23, 0, 1, 1], [2**23, 0, 0.5, 1]]]
    assert geomops.non_max_suppression(boxes, [[[0.9, 0.8]]], 9, 0.49, None, 1)[:, 2].tolist() == [0]


@ON_HOST
def test_a_city_of_boxes(backend, rng):
    boxes, overlaps = city(rng)
    kept = []
    for box in range(len(boxes)):
        if (overlaps[box, kept] <= 0.5).all():
            kept.append(box)
    assert geomops.nms(boxes, -np.arange(len(boxes)), 0.5).tolist() == kept


@ON_DEVICE
@each("boxes", SPOILED_PAIRS)
def test_on_a_device(backend, boxes):
    with refusal_of("boxes"):
        geomops.nms(boxes, [0.9, 0.8], 0.5)
    with refusal_of("boxes"):
        geomops.non_max_suppression([boxes], [[[0.9, 0.8]]], 9, 0.5)


@ON_DEVICE
def test_ordinary_input_is_rounded(backend, rng):
    boxes, scores = ordinary_boxes(rng), rng.random(300)
    assert_same(geomops.nms(boxes, scores, 0.1), geomops.nms(boxes.astype(np.float32), scores.astype(np.float32), 0.1))


@pytest.mark.parametrize(
    "scores",
    [[1 - 2e-9, 1 - 1e-9], [1e300, 1e301], [-1e-300, 1e-300], [np.nan, 0.1], [2**62, 2**62 + 1], [-np.inf, 0.1]],
)
def test_scores_are_ordered_by_their_full_value(backend, scores):
    assert geomops.nms([A, A], scores, 0.5).tolist() == [1]
    assert geomops.non_max_suppression([[A, A]], [[scores]], 9, 0.5).tolist() == [[0, 0, 1]]


def test_scores_meet_the_threshold_at_their_full_value(backend):
    scores = [0.3, 0.3 + 1e-12, 0.3 - 1e-12, float(np.float32(0.3)), 0.7]
    assert geomops.non_max_suppression([[A] * 5], [[scores]], 9, 1, 0.3)[:, 2].tolist() == [4, 3, 1]
    assert len(geomops.non_max_suppression([[A]], np.float64([[[np.float32(0.3)]]]), 9, 1, 0.3)) == 1
