"""torchvision-style NMS on every back end, against known answers and a naive loop."""

import numpy as np
import pytest

import geomops
from geomops._tools.scenes import clustered_boxes, odd_boxes, random_boxes, threshold_pairs, tied_scores
from nms import reference
from support.common import BFLOAT16, FAR, FLOAT_TYPES, LAYOUTS, A, assert_same, cast, each, edges

pytestmark = pytest.mark.usefixtures("backend")


def check(*arguments, **options):
    assert_same(geomops.nms(*arguments, **options), reference.nms(*arguments, **options))


def scene(rng, size, labels=3):
    return clustered_boxes(rng, size), tied_scores(rng, size), rng.integers(labels, size=size)


@each(
    "case",
    {
        "float16_area_overflows": (np.float16([[0, 0, 300, 300], [0, 0, 300, 240]]), {}, [0]),
        "float16_is_not_shifted": (np.float16([[0, 0, 1000, 1000], [0, 0, 1000, 900]]), {"labels": [79, 79]}, [0]),
        "float32_is_not_shifted": ([[0, 0, 4, 4], [0, 0, 4, 2.02]], {"labels": [79, 79]}, [0]),
        "negative_coordinates": ([A, [-11, -11, -1, -1]], {"labels": [0, 1]}, [0, 1]),
        "bfloat16": (cast([A, A, FAR], BFLOAT16), {}, [0, 2]),
        "at_the_threshold": ([[0, 0, 2, 2], [0, 0, 2, 1]], {}, [0, 1]),
        "the_division_matters": ([[0, 0, 10, 1], [0, 0, 7, 1]], {"iou_threshold": 0.7}, [0, 1]),
        "the_threshold_is_a_double": (np.float32([[0, 0, 10, 1], [0, 0, 3, 1]]), {"iou_threshold": 0.3}, [0]),
        "threshold_zero": ([A, [10, 0, 20, 10], [9, 9, 11, 11]], {"iou_threshold": 0}, [0, 1]),
        "threshold_one": ([A, A], {"iou_threshold": 1}, [0, 1]),
        "threshold_just_below_one": ([A, A], {"iou_threshold": 1 - 1e-12}, [0]),
        "corners_are_not_reordered": ([[10, 10, 0, 0], [0, 0, 10, 9]], {}, [0, 1]),
        "zero_union": ([[0, 0, 2, 2], [3, 0, 1, 2]], {"iou_threshold": 0}, [0, 1]),
        "ties_and_chains": ([A, [0, 3, 10, 13], [0, 6, 10, 16]], {"scores": [0.5] * 3}, [0, 2]),
        "ordered_across_labels": ([A, A, A], {"scores": [0.1, 0.9, 0.5], "labels": [0, 2, 1]}, [1, 2, 0]),
        "ties_across_labels": ([A, A, A], {"scores": [0.5] * 3, "labels": [2, 1, 0]}, [0, 1, 2]),
        "nan_score": ([A, A, FAR], {"scores": [0.9, np.nan, 0.8]}, [0, 2]),
        "infinite_scores": ([A, FAR], {"scores": [-np.inf, np.inf]}, [1, 0]),
        "the_limit_is_over_all_labels": ([A, A, A], {"labels": [0, 1, 2], "max_output": 2}, [0, 1]),
        "zero_limit": ([A, FAR], {"max_output": 0}, []),
        "huge_limit": ([A, FAR], {"max_output": 2**64}, [0, 1]),
        "empty_lists": ([], {"labels": []}, []),
    },
)
def test_known_answers(case):
    boxes, options, expected = case
    options = {"scores": [0.9, 0.8, 0.7][: len(boxes)], "iou_threshold": 0.5, **options}
    assert_same(geomops.nms(boxes, **options), np.int64(expected))


@pytest.mark.parametrize("size", [*edges(1025), 2047, 2049, 4097, 8193])
def test_tile_edges(rng, size):
    boxes, scores, labels = scene(rng, size)
    labels[-1] = 3  # so that the last box is kept
    check(boxes, scores, 0.5, labels=labels)


@pytest.mark.parametrize("limit", [1, 63, 64, 65, 255, 257, 1025])
def test_limit_edges(rng, limit):
    boxes, scores, labels = scene(rng, 3000, labels=20)
    check(boxes, scores, 0.5, labels=labels, max_output=limit)


@each(
    "values",
    {
        "differing_in_the_high_half": np.int64([5, 5 + 2**32, 5 + 2**62, 5 - 2**63]),
        "halves_swapped": np.int64([1, 2**32, 2**32 + 1, 0]),
        "int64_extremes": np.int64([-(2**63), 2**63 - 1, -1, 2**32 - 1, 2**53, 2**53 + 1]),
        "equal_as_floats": np.int32([2**24, 2**24 + 1, 2**31 - 1, 2**31 - 2]),
        "bits_of_zeros_and_nans": np.int32([0, -(2**31), -1, 0x7FC00000, 1, 2**16]),
        "uint8": np.uint8([0, 255]),
        "uint64": np.uint64([0, 2**63, 2**64 - 1]),
        "bool": np.array([False, True]),
    },
)
def test_labels_are_compared_whole(rng, values):
    boxes, scores, labels = scene(rng, 700, len(values))
    assert_same(geomops.nms(boxes, scores, 0.3, labels=values[labels]), reference.nms(boxes, scores, 0.3, labels))


def test_a_label_for_every_box(rng):
    scores = tied_scores(rng, 2100)
    keep = geomops.nms(np.tile(A, (2100, 1)), scores, 0.5, labels=rng.permutation(2100))
    assert_same(keep, np.argsort(-scores, kind="stable"))


def test_30000_boxes_of_80_labels_stop_at_the_limit(rng):
    boxes, scores, labels = scene(rng, 30_000, labels=80)
    check(boxes, scores, 0.7, labels=labels, max_output=300)


def test_100000_boxes(rng):
    boxes, scores, labels = scene(rng, 100_000, labels=2)
    per_label = np.where(labels == np.arange(2)[:, None], scores, -1)
    kept = np.sort(reference.non_max_suppression(boxes[None], per_label[None], len(boxes), 0.25, -1)[:, 2])
    assert_same(geomops.nms(boxes, scores, 0.25, labels=labels), kept[np.argsort(-scores[kept], kind="stable")])


def test_most_boxes_are_kept(rng):
    boxes, scores = random_boxes(rng, 9000, extent=4000), tied_scores(rng, 9000)
    expected = reference.non_max_suppression(boxes[None], scores[None, None], 9000, 0.5)[:, 2]
    assert len(expected) > 8193
    assert_same(geomops.nms(boxes, scores, 0.5), expected)


@pytest.mark.parametrize("division", ["exact", "perturbed"])
@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.5, 0.6, 0.7])
def test_ious_within_ulps_of_the_threshold(rng, threshold, division, monkeypatch):
    monkeypatch.setenv("GEOMOPS_SIM_DIV", division)
    labels = rng.integers(3, size=200).repeat(2)
    check(threshold_pairs(rng, 200, threshold), tied_scores(rng, 400), threshold, labels=labels)


@pytest.mark.parametrize("seed", range(24))
def test_odd_boxes(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 400)
    scores = tied_scores(rng, size)
    scores[rng.random(size) < 0.05] = np.nan
    labels = rng.integers(-1, 2, size, np.int32) if seed % 3 else None
    threshold = [0, 0.1, 0.2, 0.25, 1 / 3, 0.5, 0.6, 1][seed % 8]
    check(odd_boxes(rng, size), scores, threshold, labels=labels, max_output=rng.choice([None, None, 9, 70]))


@pytest.mark.parametrize("box_type", FLOAT_TYPES)
@pytest.mark.parametrize("score_type", FLOAT_TYPES)
def test_types(rng, box_type, score_type):
    boxes, scores, labels = scene(rng, 301)
    check(cast(boxes, box_type), cast(scores, score_type), 0.5, labels=labels)


@each("layout", LAYOUTS)
@pytest.mark.parametrize("label_type", [np.int32, np.int64])
def test_views(rng, layout, label_type):
    boxes, scores, labels = scene(rng, 301)
    keep = geomops.nms(layout(boxes), layout(scores), 0.5, labels=layout(labels.astype(label_type)))
    assert_same(keep, reference.nms(boxes, scores, 0.5, labels))


def test_columns_of_detections(rng):
    boxes, scores, labels = scene(rng, 2100)
    detections = np.column_stack([boxes, scores, labels]).astype(np.float32)
    check(detections[:, :4], detections[:, 4], 0.5, labels=np.broadcast_to(7, 2100))
