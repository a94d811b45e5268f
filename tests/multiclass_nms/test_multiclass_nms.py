"""What multiclass NMS promises, on every back end."""

import itertools

import numpy as np
import pytest

import geomops
from geomops._tools.cases.multiclass_nms import heads
from geomops._tools.scenes import clustered_boxes, narrowed, odd_boxes, odd_scores, threshold_pairs, tied_scores
from multiclass_nms.reference import USUAL, check, scene
from support.common import FAR, FLOAT_TYPES, A, assert_same

each_mode = pytest.mark.parametrize("multi_label", [False, True], ids=["best", "multi"])


def kept(boxes, scores, **options):
    """(anchor, class) of one image's detections. `scores` has a row for each anchor."""
    found = geomops.multiclass_nms(np.float32([boxes]), np.float32(scores).T[None], **{**USUAL, **options})
    return list(zip(found.indices[0].tolist(), found.labels[0].tolist()))[: found.counts[0]]


def test_the_result(backend):
    boxes, scores = (
        [[[5, 5, 10, 10], [6, 5, 10, 10], [25, 25, 10, 4]]] * 2,
        [[[0.5, 0.75, 0], [0, 0, 1]], [[0] * 3] * 2],
    )
    found = geomops.multiclass_nms(
        boxes, scores, score_threshold=0, iou_threshold=0.5, max_output=3, center_point_box=1
    )
    assert_same(found.boxes, np.float64([[[20, 23, 30, 27], [1, 0, 11, 10], [0] * 4], [[0] * 4] * 3]))
    assert_same(found.scores, np.float32([[1, 0.75, 0], [0] * 3]))
    assert_same(found.labels, np.int64([[1, 0, -1], [-1] * 3]))
    assert_same(found.indices, np.int64([[2, 1, -1], [-1] * 3]))
    assert_same(found.counts, np.int64([2, 0]))


def test_ties_go_to_the_lower_anchor_and_then_the_lower_class(backend):
    assert kept([FAR, A, A], [[0.5, 0.5]] * 3) == [(0, 0), (1, 0)]
    assert kept([FAR, A, A], [[0.5, 0.5]] * 3, multi_label=True) == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert kept([FAR, A], [[0.5, 0.5]] * 2, multi_label=True, max_candidates=3) == [(0, 0), (0, 1), (1, 0)]
    assert kept([FAR, A], [[-0.0, 0], [0, -0.0]], score_threshold=-1) == [(0, 0), (1, 0)]


def test_the_threshold_is_strict_and_a_float32(backend):
    scores = [[np.float32(0.3)], [np.nextafter(np.float32(0.3), np.float32(1))]]
    assert kept([A, FAR], scores, score_threshold=0.3) == [(1, 0)]
    assert kept([A, FAR], scores, score_threshold=np.inf) == []
    assert kept([A, FAR], [[-1e18], [1]], score_threshold=-np.inf) == [(1, 0), (0, 0)]


def test_the_iou_threshold_is_a_double(backend):
    """The quotient is float32(0.3), just above 0.3."""
    assert kept([[0, 0, 10, 1], [0, 0, 3, 1]], [[1], [0.5]], iou_threshold=0.3) == [(0, 0)]
    assert kept([[0, 0, 10, 1], [0, 0, 5, 1]], [[1], [0.5]], iou_threshold=0.5) == [(0, 0), (1, 0)]


@each_mode
def test_one_nan_drops_its_anchor(backend, multi_label):
    for classes, place in (2, 0), (2, 1), (40, 39), (3000, 5), (3000, 2999):
        scores = np.zeros((2, classes))
        scores[:, classes // 2 - 1], scores[0, place] = [1, 0.5], np.nan
        assert kept([A, A], scores, multi_label=multi_label) == [(1, classes // 2 - 1)]


def test_a_refused_best_class_gets_no_replacement(backend):
    scores = [[0.9, 0.8, 0], [0.5, 0.6, 0.6], [0.7, 0.7, 0]]
    assert kept([A, FAR, A], scores, classes=[1, 2]) == [(1, 1)]
    assert kept([A, FAR, A], scores, classes=[1], multi_label=True) == [(0, 1), (1, 1)]
    assert kept([A, FAR, A], scores, classes=[]) == []


def test_refused_classes_leave_their_room_to_other_candidates(backend):
    assert kept([A, FAR], [[0.9, 0], [0, 0.5]], classes=[1], max_candidates=1) == [(1, 1)]


def test_classes_are_compared_and_not_shifted_apart(backend):
    """A shift by 7680 for each class would round the IoU of 0.702 down, and make the last box meet the first."""
    scores = np.zeros((3, 80))
    scores[[0, 1, 2], [79, 79, 78]] = 0.9, 0.8, 0.7
    boxes = [A, [0, 0, 10, 7.02], np.add(A, 7680)]
    assert kept(boxes, scores, iou_threshold=0.7) == [(0, 79), (2, 78)]


def test_corners_are_not_reordered(backend):
    assert kept([[10, 10, 0, 0], A], [[1], [0.5]]) == [(0, 0), (1, 0)]


@each_mode
@pytest.mark.parametrize("shape", [(0, 3, 5), (2, 0, 5), (2, 3, 0)])
def test_nothing_to_choose_from(backend, rng, shape, multi_label):
    check(*scene(rng, *shape), multi_label=multi_label)


@each_mode
def test_options(backend, rng, multi_label):
    boxes, scores = scene(rng, 2, 5, 60)
    for agnostic, classes, most, center in itertools.product((False, True), (None, [3, 0, 3]), (None, 30), (0, 1)):
        options = {"classes": classes, "max_candidates": most, "center_point_box": center}
        check(boxes, scores, multi_label=multi_label, class_agnostic=agnostic, **options)


@each_mode
def test_limits(backend, rng, multi_label):
    boxes, scores = scene(rng, 2, 3, 400, objects=400)
    for limit in 0, 1, 64, 511, 512, 513, 1100:
        check(boxes, scores, multi_label=multi_label, max_output=limit, score_threshold=-1)
    for most in 0, 1, 65, 2**70:
        check(boxes, scores, multi_label=multi_label, max_candidates=most)


@each_mode
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_a_head_in_either_layout(backend, rng, dtype, multi_label):
    head = narrowed(heads.trained(rng, 2, 80, 301), dtype)
    for given in head, heads.with_classes_last(head):
        check(*heads.views(given), score_threshold=0.001, multi_label=multi_label, center_point_box=1)


@each_mode
def test_a_box_per_class(backend, rng, multi_label):
    boxes, scores = clustered_boxes(rng, 2 * 90 * 7, objects=9).reshape(2, 90, 7, 4), tied_scores(rng, 2, 7, 90)
    check(boxes.astype(np.float16), scores, multi_label=multi_label)
    shared = geomops.multiclass_nms(boxes[:, :, :1], scores, **USUAL, multi_label=multi_label)
    assert_same(shared, geomops.multiclass_nms(boxes[:, :, 0], scores, **USUAL, multi_label=multi_label))


@each_mode
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_odd_values(backend, rng, dtype, multi_label):
    boxes, scores = narrowed(odd_boxes(rng, 400), dtype).reshape(2, 200, 4), odd_scores(rng, 2, 3, 200).astype(dtype)
    for threshold, center in (-np.inf, 0), (-0.5, 1), (0, 0):
        with np.errstate(all="ignore"):
            check(boxes, scores, multi_label=multi_label, score_threshold=threshold, center_point_box=center)


@pytest.mark.parametrize("threshold", [0, 0.3, 0.7, 1])
def test_pairs_at_the_iou_threshold(backend, rng, threshold):
    check(threshold_pairs(rng, 100, threshold)[None], tied_scores(rng, 1, 1, 200) + 1, iou_threshold=threshold)


@each_mode
@pytest.mark.parametrize("last", [False, True], ids=["anchors_last", "classes_last"])
def test_shapes_at_the_edges(backend, rng, multi_label, last):
    """Of vectors, of tiles of scores, and of the classes that one launch or one tile can take."""
    anchors = [(3, count) for count in (1, 15, 17, 63, 64, 65, 129, 1280, 1281, 2047, 2049)]
    classes = [(count, 66) for count in (1, 2, 8, 9, 15, 16, 17, 64, 65, 80, 81, 161)]
    for shape in *anchors, *classes, (1024, 9), (1025, 9), (1280, 9), (1281, 3), (2049, 2), (8193, 2):
        boxes, scores = scene(rng, 1, *shape)
        wanted = None if shape[0] % 2 == 0 else [*range(0, shape[0], 2)]
        options = {"score_threshold": 0.7, "max_output": 40, "classes": wanted}
        check(boxes, heads.with_classes_last(scores) if last else scores, multi_label=multi_label, **options)
