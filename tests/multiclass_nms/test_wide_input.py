"""float64 and large integers. The boxes that are handed back keep their digits."""

import numpy as np
import pytest

import geomops
from multiclass_nms.reference import USUAL
from support.common import FAR, A, assert_same, each
from support.wide_input import (
    ON_DEVICE,
    ON_HOST,
    SPOILED_PAIRS,
    ordinary_boxes,
    refusal_of,
)


@ON_HOST
@each("pair", SPOILED_PAIRS)
def test_on_the_host(backend, pair):
    for threshold, count in (0.33, 1), (0.34, 2):
        found = geomops.multiclass_nms([pair], [[[1, 0.5]]], **USUAL | {"iou_threshold": threshold})
        assert found.counts == count
        assert_same(found.boxes[0, :count], np.array(pair, np.float64)[:count])
        assert not found.boxes[0, count:].any()


def test_wide_boxes_are_handed_back_whole(backend):
    centers = np.array([[[[100.1, 50.2, 20.3, 10.1], [300.1, 50.2, 2.2, 4.4]]]])  # a box for each class
    found = geomops.multiclass_nms(centers, [[[0.5], [0.9]]], **USUAL, center_point_box=1)
    assert found.boxes[0, 0].tolist() == [300.1 - 1.1, 50.2 - 2.2, 300.1 + 1.1, 50.2 + 2.2]
    assert (
        geomops.multiclass_nms(np.zeros((2, 0, 4)), np.zeros((2, 3, 0)), **USUAL).boxes.tolist()
        == [[[0] * 4] * USUAL["max_output"]] * 2
    )


@ON_DEVICE
def test_on_a_device(backend):
    with refusal_of("boxes"):
        geomops.multiclass_nms([SPOILED_PAIRS["metres"]], [[[1, 0.5]]], **USUAL)


@ON_DEVICE
def test_ordinary_doubles_are_rounded(backend, rng):
    boxes, scores = ordinary_boxes(rng)[None], rng.random((1, 3, 300))
    rounded = geomops.multiclass_nms(np.float32(boxes), np.float32(scores), **USUAL)
    found = geomops.multiclass_nms(boxes, scores, **USUAL)
    assert_same(found._replace(boxes=np.float32(found.boxes)), rounded)


@pytest.mark.parametrize(("multi_label", "pairs"), [(False, [(1, 1), (0, 1)]), (True, [(1, 1), (0, 1), (0, 0)])])
def test_scores_are_compared_in_full(backend, multi_label, pairs):
    scores = 0.5 + np.array([[[1, -1, -2], [2, 3, -1]]]) * 1e-12
    options = USUAL | {"score_threshold": 0.5, "multi_label": multi_label}
    found = geomops.multiclass_nms([[A, FAR, A]], scores, **options)
    assert list(zip(found.indices[0], found.labels[0]))[: found.counts[0]] == pairs
    assert found.scores[0].tolist() == [0.5] * len(pairs) + [0] * (USUAL["max_output"] - len(pairs))
