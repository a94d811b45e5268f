"""Rotated NMS on every back end: a greedy loop over shapely, and at the threshold the NumPy statement's choices."""

import functools

import numpy as np
import pytest

import geomops
from geomops._tools.cases.rotated.scenes import cars, detections, odd_boxes, probiou_pairs, threshold_pairs
from geomops._tools.scenes import odd_scores, tied_scores
from rotated import reference
from support.common import FLOAT_TYPES, assert_same, cast

pytestmark = pytest.mark.usefixtures("backend")
RULES = [{"overlap": "probiou"}, {"greedy": False}, {"overlap": "probiou", "greedy": False}]
each_other_rule = pytest.mark.parametrize("rule", RULES, ids=str)


def check(*arguments, **options):
    assert_same(geomops.rotated_nms(*arguments, **options), geomops.rotated_nms(*arguments, **options, backend="numpy"))


@functools.cache
def scene(threshold, labelled, **rule):
    rng = np.random.default_rng(2)
    boxes, scores = detections(rng, cars(rng, 40, 50, columns=7), 420), tied_scores(rng, 420)
    labels = rng.integers(2, size=420) << 32 if labelled else None
    return boxes, scores, labels, reference.nms(boxes, scores, threshold, labels, **rule)


@pytest.mark.parametrize(("threshold", "labelled"), [(0, False), (0.01, True), (0.7, False)])
def test_a_greedy_loop_over_shapely(threshold, labelled):
    boxes, scores, labels, expected = scene(threshold, labelled)
    assert_same(geomops.rotated_nms(boxes, scores, threshold, labels=labels), expected)
    flat = boxes[:, [0, 1, 3, 4, 6]]
    assert_same(geomops.rotated_nms(flat, scores, threshold, labels=labels, max_output=20), expected[:20])


@each_other_rule
@pytest.mark.parametrize(("threshold", "labelled"), [(0.05, True), (0.7, False)])
def test_other_rules_in_a_plain_loop(rule, threshold, labelled):
    boxes, scores, labels, expected = scene(threshold, labelled, **rule)
    assert_same(geomops.rotated_nms(boxes, scores, threshold, labels=labels, **rule), expected)
    assert_same(geomops.rotated_nms(boxes, scores, threshold, labels=labels, max_output=9, **rule), expected[:9])


@pytest.mark.parametrize("overlap", ["iou", "probiou"])
def test_in_fast_nms_a_dropped_box_drops_the_next(overlap):
    row = [[x, 0, 4, 2, 0] for x in range(3)]
    assert geomops.rotated_nms(row, [3, 2, 1], 0.5, overlap=overlap).tolist() == [0, 2]
    assert geomops.rotated_nms(row, [3, 2, 1], 0.5, overlap=overlap, greedy=False).tolist() == [0]


@pytest.mark.parametrize("threshold", [0, 0.1, 0.7, 0.9995, 1])
@pytest.mark.parametrize("scale", [0.002, 0.2, 1])
def test_probious_within_rounding_of_the_threshold(rng, threshold, scale):
    """Also for boxes so small that eps decides how far they reach."""
    boxes = probiou_pairs(rng, 100, min(threshold, 0.9995), scale)
    check(boxes, tied_scores(rng, 200), threshold, overlap="probiou")
    kept = len(geomops.rotated_nms(boxes, np.ones(200), threshold, overlap="probiou", backend="numpy"))
    assert kept == 200 if threshold == 1 else 100 <= kept < 200 or threshold == 0


@each_other_rule
@pytest.mark.parametrize("size", [0, 1, 64, 65, 200])
def test_other_rules_on_odd_boxes_and_scores(rng, rule, size):
    check(odd_boxes(rng, size), odd_scores(rng, size), 0.6, padded=True, **rule)


def test_the_height_is_ignored():
    boxes = np.float32([[0, 0, 0, 4, 2, 1, 0.3], [0, 0, 50, 4, 2, -1, 0.3]])
    assert geomops.rotated_nms(boxes, [0.1, 0.2], 0.5).tolist() == [1]


@pytest.mark.parametrize(("width", "threshold"), [(5, 0.5), (3, 0.3), (7, 0.7), (10, 1)])
def test_an_iou_that_equals_the_threshold_does_not_suppress(width, threshold):
    boxes = [[5, 0, 10, 1, 0], [width / 2, 0, width, 1, 0]]
    assert geomops.rotated_nms(boxes, [1, 1], threshold).tolist() == [0, 1]
    assert geomops.rotated_nms(boxes, [1, 1], threshold - 1e-5).tolist() == [0]


def test_touching_boxes_pass_a_threshold_of_zero():
    boxes = [[0, 0, 2, 2, 0], [2, 0, 2, 2, 0], [0, 2, 2, 2, np.pi], [-1.99, 0, 2, 2, 0]]
    assert geomops.rotated_nms(boxes, [4, 3, 2, 1], 0).tolist() == [0, 1, 2]


def test_boxes_smaller_than_the_step_between_floats():
    boxes = np.float32([[5e6, 5e6, 0.1, 0.05, 1]] * 2)
    assert geomops.rotated_nms(boxes, [1, 2], 0.9).tolist() == [1]


@pytest.mark.parametrize("threshold", [1e-4, 0.1, 0.7])
def test_pairs_within_rounding_of_the_threshold(rng, threshold):
    boxes, scores = threshold_pairs(rng, 100, threshold), tied_scores(rng, 200)
    check(boxes, scores, threshold)
    assert 100 < len(geomops.rotated_nms(boxes, scores, threshold, backend="numpy")) < 200


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_odd_boxes_and_scores(rng, dtype):
    check(cast(odd_boxes(rng, 200), dtype), odd_scores(rng, 200), 0.25)


@pytest.mark.parametrize("size", [0, 1, 17, 32, 33, 63, 64, 65, 129])
def test_sizes_at_the_edges_of_groups(rng, size):
    check(cars(rng, size, 20), tied_scores(rng, size), 0.2, padded=True)
