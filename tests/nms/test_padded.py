"""`padded=True`: all the rows that the limit allows, -1 after the selected ones, and their count."""

import numpy as np
import pytest

import geomops
from geomops._tools.scenes import clustered_boxes, odd_boxes, odd_scores, tied_scores
from nms import reference
from support.common import FAR, A, assert_same, each

pytestmark = pytest.mark.usefixtures("backend")


def padded(selected, rows):
    filler = np.full((rows - len(selected), *selected.shape[1:]), -1)
    return np.concatenate([selected, filler]), np.int64([len(selected)])


def check_onnx(boxes, scores, limit, *thresholds):
    batches, classes, size = scores.shape
    expected = padded(
        reference.non_max_suppression(boxes, scores, limit, *thresholds), batches * classes * min(limit, size)
    )
    assert_same(geomops.non_max_suppression(boxes, scores, limit, *thresholds, padded=True), expected)


def check_labelled(boxes, scores, labels, limit):
    expected = padded(reference.nms(boxes, scores, 0.5, labels, limit), len(boxes[:limit]))
    assert_same(geomops.nms(boxes, scores, 0.5, labels=labels, max_output=limit, padded=True), expected)


@each(
    "case",
    {
        "no_limit": ({}, [1, 2, -1], 2),
        "limit_reached": ({"max_output": 1}, [1], 1),
        "limit_past_the_boxes": ({"max_output": 2**64}, [1, 2, -1], 2),
        "zero_limit": ({"max_output": 0}, [], 0),
        "all_kept": ({"labels": [0, 1, 0]}, [1, 0, 2], 3),
        "none_kept": ({"scores": [np.nan] * 3}, [-1, -1, -1], 0),
        "no_boxes": ({"boxes": [], "scores": [], "max_output": 5}, [], 0),
    },
)
def test_known_answers_of_the_labelled_form(case):
    options, rows, count = case
    result = geomops.nms(**{"boxes": [A, A, FAR], "scores": [0.8, 0.9, 0.7], **options}, iou_threshold=0.5, padded=True)
    assert_same(result, (np.int64(rows), np.int64([count])))


@each(
    "case",
    {
        "one_gap_at_the_end_and_not_after_each_class": ((2, 0.5, 0.5), [[0, 0, 1], [0, 1, 2], [0, 1, 0]], 4),
        "limit_past_the_boxes": ((2**63 - 1, 0.5, 0.85), [[0, 0, 1]], 6),
        "no_detections": ((2, 0.5, 1), [], 4),
        "default_limit": ((), [], 0),
        "negative_limit": ((-1,), [], 0),
    },
)
def test_known_answers_of_the_onnx_form(case):
    options, selected, rows = case
    result = geomops.non_max_suppression([[A, A, FAR]], [[[0.8, 0.9, 0], [0.6, 0, 0.7]]], *options, padded=True)
    assert_same(result, padded(np.int64(selected).reshape(-1, 3), rows))


@pytest.mark.parametrize("shape", [(1, 1, 0), (0, 2, 5), (2, 0, 5)])
def test_empty(shape):
    result = geomops.non_max_suppression(np.ones((shape[0], shape[2], 4)), np.ones(shape), 10, 0.5, padded=True)
    assert_same(result, (np.empty((0, 3), np.int64), np.int64([0])))


@pytest.mark.parametrize("rows", [1, 3, 4, 5, 63, 65, 255, 257, 1023, 1025, 4097])
def test_padding_across_tile_edges(rng, rows):
    boxes, scores = clustered_boxes(rng, rows + 2, objects=3), tied_scores(rng, 1, 2, rows + 2)
    check_onnx(boxes[None], scores, rows, 0.5)
    check_labelled(boxes, scores[0, 0], rng.integers(2, size=rows + 2), rows)


@pytest.mark.parametrize(("batches", "classes"), [(1, 49), (7, 7), (3, 100)])
def test_classes_without_a_candidate(rng, batches, classes):
    boxes, scores = clustered_boxes(rng, batches * 37, objects=4), tied_scores(rng, batches, classes, 37)
    scores[rng.random((batches, classes)) < 0.5] = -1
    check_onnx(boxes.reshape(batches, 37, 4), scores, 6, 0.5, 0.1)


@pytest.mark.parametrize("seed", range(6))
def test_odd_boxes_and_scores(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 300)
    boxes, scores = odd_boxes(rng, size), odd_scores(rng, 1, 3, size)
    check_onnx(boxes[None], scores, [9, size][seed % 2], 0.25, -2)
    check_labelled(boxes, scores[0, 0], rng.integers(3, size=size) if seed % 3 else None, [None, 70][seed % 2])
