"""ONNX NonMaxSuppression on every back end, against known answers, ONNX's own cases and onnxruntime."""

import numpy as np
import pytest
from onnx import helper
from onnx.backend.test.case.node import nonmaxsuppression as onnx_cases

import geomops
from geomops._tools.scenes import clustered_boxes, odd_boxes, random_boxes, threshold_pairs, tied_scores
from nms import reference
from support.common import FAR, FLOAT_TYPES, LAYOUTS, A, assert_same, cast, each, edges

pytestmark = pytest.mark.usefixtures("backend")
ALL = 2**63 - 1


def check(*arguments):
    assert_same(geomops.non_max_suppression(*arguments), reference.non_max_suppression(*arguments))


def scene(rng, batches, classes, size, objects=20):
    boxes = clustered_boxes(rng, batches * size, objects).reshape(batches, size, 4)
    return boxes, tied_scores(rng, batches, classes, size)


def keep(boxes, scores=(0.9, 0.8, 0.7), limit=10, iou_threshold=0.5, **options):
    rows = geomops.non_max_suppression([boxes], [[scores[: len(boxes)]]], limit, iou_threshold, **options)
    assert rows.dtype == np.int64 and rows.shape[1] == 3 and not rows[:, :2].any()
    return rows[:, 2].tolist()


@each(
    "case",
    {
        "float16_area_overflows": (np.float16([[0, 0, 300, 300], [0, 0, 300, 240]]), {}, [0]),
        "largest_limit": ([A, FAR], {"limit": ALL}, [0, 1]),
        "limit_past_int32": ([A, FAR], {"limit": 2**32}, [0, 1]),
        "limit_past_int64": ([A, FAR], {"limit": 2**64}, [0, 1]),
        "zero_limit": ([A, FAR], {"limit": 0}, []),
        "negative_limit": ([A, FAR], {"limit": -1}, []),
        "at_the_threshold": ([[0, 0, 2, 2], [0, 0, 2, 1]], {}, [0, 1]),
        "above_the_threshold": ([[0, 0, 2, 2], [0, 0, 2, 1]], {"iou_threshold": 0.49}, [0]),
        "the_division_matters": ([[0, 0, 10, 1], [0, 0, 7, 1]], {"iou_threshold": 0.7}, [0, 1]),
        "the_threshold_is_a_float": ([[0, 0, 10, 1], [0, 0, 3, 1]], {"iou_threshold": 0.3}, [0, 1]),
        "threshold_zero": ([A, [10, 0, 20, 10], [9, 9, 11, 11]], {"iou_threshold": 0}, [0, 1]),
        "threshold_one": ([A, A], {"iou_threshold": 1}, [0, 1]),
        "ties_and_chains": ([A, [0, 3, 10, 13], [0, 6, 10, 16]], {"scores": [0.5] * 3}, [0, 2]),
        "zeros_of_both_signs_tie": ([A, FAR, A], {"scores": [-0.0, 0.0, 0.0]}, [0, 1]),
        "negative_scores": ([A, FAR], {"scores": [-1, 0]}, [1, 0]),
        "infinite_scores": ([A, FAR], {"scores": [-np.inf, np.inf]}, [1, 0]),
        "nan_score": ([A, A, FAR], {"scores": [0.9, np.nan, 0.8]}, [0, 2]),
        "lone_nan_score": ([A, FAR], {"scores": [np.nan, -np.inf]}, [1]),
        "score_threshold_zero": ([A, FAR], {"scores": [-1, 0], "score_threshold": 0}, []),
        "score_at_its_threshold": ([A, FAR], {"scores": [0.5, 0.75], "score_threshold": 0.5}, [1]),
        "negative_score_threshold": ([A, FAR], {"scores": [-3, -1], "score_threshold": -2}, [1]),
        "lowest_score_threshold": ([A, FAR], {"scores": [-np.inf, -3e38], "score_threshold": -np.inf}, [1]),
        "nan_score_threshold": ([A, FAR], {"score_threshold": np.nan}, []),
        "no_detections": ([A, FAR], {"score_threshold": 0.95}, []),
        "either_diagonal": ([[10, 10, 0, 0], [0, 0, 10, 9]], {}, [0]),
        "zero_union": ([[5, 5, 5, 5], [5, 5, 5, 5]], {"iou_threshold": 0}, [0, 1]),
        "nan_box": ([A, [0, 0, np.nan, 10], A], {"iou_threshold": 0}, [0, 1]),
        "negative_sizes": ([[5, 5, -10, -10], [5, 5, 10, 10], [5, 5, -10, -10]], {"center_point_box": 1}, [0, 1, 2]),
    },
)
def test_known_answers(case):
    boxes, options, expected = case
    assert keep(boxes, **options) == expected


def test_the_default_limit_selects_nothing():
    assert_same(geomops.non_max_suppression([[A, FAR]], [[[0.9, 0.8]]]), np.empty((0, 3), np.int64))


def test_vendor_example():
    first = [[49.1, 32.4, 51.0, 35.9], [49.3, 32.9, 51.0, 35.3], [49.2, 31.8, 51.0, 35.4]]
    second = [[35.1, 11.5, 39.1, 15.7], [35.6, 11.8, 39.3, 14.2], [35.3, 11.5, 39.9, 14.5], [35.2, 11.7, 39.7, 15.7]]
    assert keep(first + second, [0.9, 0.9, 0.5, 0.5, 0.5, 0.4, 0.3], 3, 0.6, score_threshold=0) == [0, 3, 4]


@pytest.mark.parametrize("name", [name for name in vars(onnx_cases.NonMaxSuppression) if name.startswith("export")])
def test_node_cases_of_onnx(name, monkeypatch):
    cases = []
    monkeypatch.setattr(onnx_cases, "expect", lambda node, inputs, outputs, **_: cases.append((node, inputs, outputs)))
    getattr(onnx_cases.NonMaxSuppression, name)()
    assert cases
    for node, inputs, (expected,) in cases:
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        assert_same(geomops.non_max_suppression(*inputs, **attributes), expected)


@pytest.mark.parametrize("size", [*edges(), 12289, 16383, 16384, 16385, 20481, 65535, 65537])
def test_box_tile_edges(rng, size):
    """The last box is the best of one class and the worst of the other, and nothing suppresses it."""
    boxes, scores = scene(rng, 1, 2, size)
    boxes[0, -1], scores[0, :, -1] = [-20, -20, -10, -10], [1, -1]
    check(boxes, scores, ALL, 0.5)


@pytest.mark.parametrize("count", [*edges(1025), 2047, 2048, 2049, 4095, 4096, 4097])
def test_candidate_tile_edges(rng, count):
    boxes, scores = scene(rng, 1, 1, 5000)
    scores[0, 0, rng.choice(5000, count, replace=False)] += 1
    check(boxes, scores, ALL, 0.5, 0.74)


@pytest.mark.parametrize("limit", [*edges(1025), 700, 701, 2047, 2049])
def test_limit_edges(rng, limit):
    size = 2 * limit + 40
    check(random_boxes(rng, size, extent=1500)[None], tied_scores(rng, 1, 1, size), limit, 0.3)


@pytest.mark.parametrize(("batches", "classes"), [(1, 39), (1, 41), (7, 7), (47, 1), (97, 1), (3, 100), (1, 2100)])
def test_batches_and_classes(rng, batches, classes):
    boxes, scores = scene(rng, batches, classes, 37, objects=4)
    scores[rng.random((batches, classes)) < 0.3] = -1  # classes without a candidate
    check(boxes, scores, 6, 0.5, 0.1)


def test_80_classes_in_16_batches(rng):
    boxes, _ = scene(rng, 16, 1, 1000)
    check(boxes, rng.random((16, 80, 1000), np.float32) ** 40, 20, 0.5, 0.05)


@pytest.mark.parametrize("limit", [300, ALL])
def test_100000_boxes_in_a_class(rng, limit):
    check(clustered_boxes(rng, 100_000, objects=100)[None], rng.random((1, 1, 100_000), np.float32), limit, 0.3)


def test_370752_copies_of_a_box():
    """A bit for every pair would pass 2^31 words."""
    assert keep(np.tile(np.float32(A), (370_752, 1)), np.ones(370_752, np.float32), limit=ALL) == [0]


def test_ties_across_sort_tiles():
    """A chain of equal scores in which each box suppresses only the next: one swap would change all that follows."""
    chain = np.float32(A) + np.outer(np.arange(5000), [0, 3, 0, 3])
    assert keep(chain, [0.5] * 5000, limit=ALL) == list(range(0, 5000, 2))


@each(
    "scores",
    {
        "rising": np.arange(4500.0),
        "falling": -np.arange(4500.0),
        "one_ulp_apart": 1 + np.random.default_rng(0).integers(0, 300, 4500) * 2.0**-23,
        "extremes": np.random.default_rng(0).choice([0.0, -0.0, 1e-45, -1e-45, np.inf, -np.inf, 3e38, -3e38], 4500),
    },
)
def test_score_orders(rng, scores):
    check(clustered_boxes(rng, 4500)[None], np.float32([[scores]]), ALL, 0.6)


def test_nan_scores_are_never_selected(rng):
    boxes, scores = scene(rng, 2, 2, 3000)
    scores[rng.random(scores.shape) < 0.3] = np.nan
    scores[0, 1] = np.nan
    scores[1] = -scores[1]  # the sign of a NaN must not matter
    expected = reference.non_max_suppression(boxes, scores, ALL, 0.5, -1)
    assert_same(geomops.non_max_suppression(boxes, scores, ALL, 0.5), expected)


@pytest.mark.parametrize("division", ["exact", "perturbed"])
@pytest.mark.parametrize("threshold", [1e-6, 0.1, 0.3, 0.45, 0.5, 0.7, 1 - 2**-24])
def test_ious_within_ulps_of_the_threshold(rng, threshold, division, monkeypatch):
    monkeypatch.setenv("GEOMOPS_SIM_DIV", division)
    check(threshold_pairs(rng, 300, threshold)[None], rng.random((1, 1, 600), np.float32), ALL, threshold)


@pytest.mark.parametrize("scale", [1e-23, 1e-10, 1e17, 3e17])
@pytest.mark.parametrize("threshold", [0, 0.5])
def test_areas_near_the_ends_of_float32(rng, scale, threshold):
    boxes, scores = scene(rng, 1, 1, 300)
    check(boxes * np.float32(scale), scores, ALL, threshold)


@pytest.mark.parametrize("center_point_box", [0, 1])
@pytest.mark.parametrize("seed", range(24))
def test_odd_boxes(seed, center_point_box):
    rng = np.random.default_rng(seed)
    batches, classes, size = rng.integers(1, [4, 4, 400])
    boxes = odd_boxes(rng, batches * size).reshape(batches, size, 4)
    limit, score_threshold = rng.choice([1, 9, 70, ALL]), rng.choice([None, -0.125, 0, 0.5])
    iou_threshold = [0, 0.1, 0.2, 0.25, 1 / 3, 0.5, 0.6, 1][seed % 8]
    check(boxes, tied_scores(rng, batches, classes, size), limit, iou_threshold, score_threshold, center_point_box)


@pytest.mark.parametrize("box_type", FLOAT_TYPES)
@pytest.mark.parametrize("score_type", FLOAT_TYPES)
@pytest.mark.parametrize("size", [17, 2101])
def test_types(rng, size, box_type, score_type):
    boxes, _ = scene(rng, 2, 1, size)
    check(cast(boxes, box_type), cast(rng.random((2, 2, size)), score_type), 100, 0.5, 0.3)


def test_the_score_threshold_is_not_narrowed_to_the_scores_type():
    assert keep([A, FAR], np.float16([0.3, 0.1]), score_threshold=0.3) == [0]  # float16(0.3) is 0.30005


@pytest.mark.parametrize("shape", [(1, 1, 0), (0, 2, 5), (2, 0, 5), (0, 0, 0)])
def test_empty(shape):
    batches, _, size = shape
    rows = geomops.non_max_suppression(np.ones((batches, size, 4)), np.ones(shape), 10, 0.5)
    assert_same(rows, np.empty((0, 3), np.int64))


@each("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", FLOAT_TYPES[:2])
def test_views(rng, layout, dtype):
    boxes, scores = (cast(array, dtype) for array in scene(rng, 2, 3, 301))
    expected = reference.non_max_suppression(boxes, scores, 50, 0.5, 0.1)
    assert_same(geomops.non_max_suppression(layout(boxes), layout(scores), 50, 0.5, 0.1), expected)


def test_slices_of_a_detector_head(rng):
    boxes, scores = scene(rng, 2, 5, 2100)
    anchors_first = np.concatenate([boxes, scores.transpose(0, 2, 1)], axis=2)
    channels_first = anchors_first.transpose(0, 2, 1).copy()
    check(anchors_first[..., :4], anchors_first[..., 4:].transpose(0, 2, 1), 40, 0.5, 0.6)
    check(channels_first[:, :4].transpose(0, 2, 1), channels_first[:, 4:], 40, 0.5, 0.6)


def test_views_that_repeat_elements(rng):
    boxes, scores = scene(rng, 2, 3, 200)
    check(np.broadcast_to(boxes[0], boxes.shape), np.broadcast_to(scores[0, 0], scores.shape), 50, 0.5)
    check(boxes, np.broadcast_to(np.float32(1), scores.shape), 50, 0.5)
    check(np.broadcast_to(boxes[0, 0], boxes.shape), scores, 50, 0.5)
