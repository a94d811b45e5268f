import numpy as np
import pytest

import geomops
from support.common import STRIDED_LAYOUTS, A, assert_same, each
from support.float64 import ON_HOST, close_scores, each_frame, greedy, street

pytestmark = [ON_HOST, pytest.mark.usefixtures("backend")]


@each_frame
@pytest.mark.parametrize(("count", "threshold", "classes"), [(9, 0.5, 0), (700, 0, 0), (700, 0.6, 0), (900, 0.5, 2)])
def test_indices_are_a_float64_loop_s(rng, frame, count, threshold, classes):
    boxes, scores = frame.corners(street(rng, count)), close_scores(rng, count)
    labels = rng.integers(classes, size=count) if classes else None
    expected = greedy(boxes, scores, threshold, labels)
    assert_same(geomops.nms(boxes, scores, threshold, labels=labels), expected)
    assert_same(geomops.nms(boxes, scores, threshold, labels=labels, max_output=5), expected[:5])


def test_boxes_that_are_a_few_steps_of_float64_wide(rng):
    low = 2.0**52 + rng.integers(120, size=(900, 2))
    boxes, scores = np.hstack([low, low + rng.integers(2, 5, (900, 2))]), rng.random(900, np.float32)
    assert_same(geomops.nms(boxes, scores, 0.3), greedy(boxes, scores, 0.3))


@each(
    "make",
    {
        "close": close_scores,
        "timestamps": lambda rng, n: 1.7e9 + rng.random(n),
        "below_float32": lambda rng, n: rng.normal(size=n) * 1e-70,
        "beyond_float32": lambda rng, n: np.r_[rng.normal(size=n - 2) * 1e70, np.inf, -np.inf],
    },
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", [np.asarray, STRIDED_LAYOUTS["every_other_element"]], ids=["dense", "strided"])
def test_scores_count_by_their_full_value(rng, make, dtype, layout):
    scores = make(rng, 1100)
    boxes = (np.arange(1100)[:, None] * 20 + A).astype(dtype)
    order, threshold = np.argsort(-scores, kind="stable"), np.sort(scores)[500]
    assert_same(geomops.nms(boxes, layout(scores), 0.5), order)
    for limit in 3, 100, 1100:
        rows = geomops.non_max_suppression(boxes[None], layout(scores[None, None]), limit, 0.5, threshold)
        assert_same(rows[:, 2], order[scores[order] > threshold][:limit])


@pytest.mark.parametrize(("threshold", "kept"), [(0.3, 2), (np.nextafter(0.3, 0), 1)])
def test_iou_threshold_is_not_rounded(threshold, kept):
    boxes, scores = np.array([A, [0, 0, 10, 3]], float), np.array([2.0, 1])
    assert len(geomops.nms(boxes, scores, threshold)) == kept
    assert len(geomops.non_max_suppression(boxes[None], scores[None, None], 2, threshold)) == kept
