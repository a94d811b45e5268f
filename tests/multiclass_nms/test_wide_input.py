"""float64 and large integers. The results are float32 in any case."""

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
    quietly_and_with_the_kernels,
    warning_at,
)


@ON_HOST
@each("pair", SPOILED_PAIRS)
def test_the_host_chooses_in_float64_and_warns_of_the_boxes_that_it_returns(backend, pair):
    for threshold, count in (0.33, 1), (0.34, 2):
        with warning_at(__file__, "boxes"):
            found = geomops.multiclass_nms([pair], [[[1, 0.5]]], **USUAL | {"iou_threshold": threshold})
        assert found.counts == count and found.boxes.dtype == np.float32


@ON_DEVICE
def test_a_device_warns(backend):
    with warning_at(__file__, "boxes"):
        geomops.multiclass_nms([SPOILED_PAIRS["metres"]], [[[1, 0.5]]], **USUAL)


@quietly_and_with_the_kernels
def test_ordinary_doubles_are_rounded(backend, rng):
    boxes, scores = ordinary_boxes(rng)[None], rng.random((1, 3, 300))
    rounded = geomops.multiclass_nms(np.float32(boxes), np.float32(scores), **USUAL)
    assert_same(geomops.multiclass_nms(boxes, scores, **USUAL), rounded)


@quietly_and_with_the_kernels
@pytest.mark.parametrize(("multi_label", "pairs"), [(False, [(1, 1), (0, 1)]), (True, [(1, 1), (0, 1), (0, 0)])])
def test_scores_are_compared_in_full(backend, multi_label, pairs):
    scores = 0.5 + np.array([[[1, -1, -2], [2, 3, -1]]]) * 1e-12
    options = USUAL | {"score_threshold": 0.5, "multi_label": multi_label}
    found = geomops.multiclass_nms([[A, FAR, A]], scores, **options)
    assert list(zip(found.indices[0], found.labels[0]))[: found.counts[0]] == pairs
    assert found.scores[0].tolist() == [0.5] * len(pairs) + [0] * (USUAL["max_output"] - len(pairs))
