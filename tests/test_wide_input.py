"""float64 and large integers: the right answer on the host, and a warning where a device must round them."""

import warnings
from contextlib import contextmanager
from fractions import Fraction

import numpy as np
import pytest

import geomops
from geomops._runtime import backends
from geomops._tools.scenes import clustered_boxes, random_boxes
from support import A, assert_same, each

ON_HOST = pytest.mark.backends("numpy", "cpu")
ON_DEVICE = pytest.mark.backends("sim", "npu")

PAIR = np.array([[0, 0, 2, 2], [1, 0, 3, 2]])  # their IoU is a third
SPOILED_PAIRS = {
    "degrees": PAIR * 1e-5 + [139.7, 35.6] * 2,
    "degrees_as_a_list": (PAIR * 1e-5 + [139.7, 35.6] * 2).tolist(),
    "south_and_west": PAIR * 1e-5 - [70.6, 33.4] * 2,
    "metres": PAIR * 0.3 + [512_000, 5_403_000] * 2,
    "int32": (PAIR + 2**27).astype(np.int32),
    "int64": PAIR * 100 + 2**40,
    "areas_overflow": PAIR * 2.0**70,
    "areas_underflow": PAIR * 2.0**-80,
    "beyond_float32": PAIR * 1e100,
}
# The second point is 0.9 from the centre, and the third 1.1.
NORTH = 5_403_000.123
BALL = [[0, 0, 0], [NORTH + 5, NORTH + 0.9, NORTH - 1.1], [0, 0, 0]], [[0, NORTH, 0]], [3], [1], 1, 2


def exact_iou(a, b):
    a, b = [*map(Fraction, a)], [*map(Fraction, b)]
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return float(shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared))


@contextmanager
def warning_at_this_file(name):
    with pytest.warns(
        UserWarning, match=f"{name} is .* rounds large coordinates .* subtract a common origin"
    ) as caught:
        yield
    assert [warning.filename for warning in caught] == [__file__]


@ON_HOST
@each("boxes", SPOILED_PAIRS)
def test_boxes_on_the_host(backend, boxes):
    overlap = geomops.iou(boxes, boxes)
    assert overlap.dtype == np.float32
    np.testing.assert_allclose(overlap, [[1, 1 / 3], [1 / 3, 1]], rtol=1e-6)
    np.testing.assert_allclose(geomops.iou(boxes, boxes[::-1], "iof", aligned=True), [[0.5], [0.5]], rtol=1e-6)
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
    boxes = clustered_boxes(rng, 150, objects=9).astype(float) * 1e-7 + [116.397, 39.908] * 2
    overlaps = np.array([[exact_iou(a, b) for b in boxes] for a in boxes])
    np.testing.assert_allclose(geomops.iou(boxes, boxes), overlaps, atol=1e-7)
    kept = []
    for box in range(len(boxes)):
        if (overlaps[box, kept] <= 0.5).all():
            kept.append(box)
    assert geomops.nms(boxes, -np.arange(len(boxes)), 0.5).tolist() == kept


@ON_HOST
def test_points_on_the_host(backend):
    assert geomops.stack_ball_query(*BALL).tolist() == [[1, 1]]
    assert geomops.stack_ball_query([[2**30 + 9, 2**30], [0, 0], [0, 0]], [[2**30, 0, 0]], [2], [1], 1, 1) == [[1]]


@ON_DEVICE
@each("boxes", SPOILED_PAIRS)
def test_boxes_on_a_device(backend, boxes):
    with warning_at_this_file("bboxes"):
        geomops.iou(boxes, boxes)
    with warning_at_this_file("boxes"):
        geomops.nms(boxes, [0.9, 0.8], 0.5)
    with warning_at_this_file("boxes"):
        geomops.non_max_suppression([boxes], [[[0.9, 0.8]]], 9, 0.5)


@ON_DEVICE
def test_points_on_a_device(backend):
    with warning_at_this_file("xyz"):
        geomops.stack_ball_query(*BALL)


@pytest.mark.backends("cpu", "sim", "npu")
def test_ordinary_input_is_rounded_quietly_and_stays_with_the_kernels(backend, rng, monkeypatch):
    monkeypatch.setattr(type(backends.host_place("numpy")), "call", None)
    monkeypatch.setattr(type(backends.host_place("numpy")), "select", None)
    boxes, scores = random_boxes(rng, 300, extent=8000) + rng.random((300, 4)), rng.random(300)
    boxes[:5] = [[5_403_000.5, np.nan, np.inf, 2**24], [0.1] * 4, [9.1, 9.1, 1.1, 1.1], [0.1, 0.1, 1e9, 1e9], A]
    boxes[5, 2] = boxes[5, 0] + 0.002  # a sliver
    narrow, points = boxes.astype(np.float32), rng.random((3, 99)) + NORTH
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_same(geomops.iou(boxes, boxes[6:]), geomops.iou(narrow, narrow[6:]))
        assert_same(geomops.nms(boxes, scores, 0.1), geomops.nms(narrow, scores.astype(np.float32), 0.1))
        assert geomops.stack_ball_query(points, points.T[:1], [99], [1], 500, 2).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    "scores",
    [[1 - 2e-9, 1 - 1e-9], [1e300, 1e301], [-1e-300, 1e-300], [np.nan, 0.1], [2**62, 2**62 + 1], [-np.inf, 0.1]],
)
def test_scores_are_ordered_by_their_full_value(backend, scores):
    assert geomops.nms([A, A], scores, 0.5).tolist() == [1]
    assert geomops.non_max_suppression([[A, A]], [[scores]], 9, 0.5).tolist() == [[0, 0, 1]]


def test_scores_meet_the_threshold_at_their_full_value(backend):
    scores = [0.3, 0.3 + 1e-12, 0.3 - 1e-12, float(np.float32(0.3)), 0.7]
    assert geomops.non_max_suppression([[A] * 5], [[scores]], 9, 1, 0.3)[:, 2].tolist() == [4, 1]
