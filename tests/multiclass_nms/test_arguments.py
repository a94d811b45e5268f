import numpy as np
import pytest

import geomops
from multiclass_nms.reference import USUAL, scene
from support.common import assert_refused, assert_same, each_refusal, zeros


@pytest.mark.backends("numpy", "cpu", "sim")
@each_refusal(
    ({"boxes": zeros(2, 5, 5)}, ValueError, "(B, N, 4) or (B, N, C, 4), got (2, 5, 5)"),
    ({"boxes": zeros(5, 4)}, ValueError, "(B, N, 4) or (B, N, C, 4), got (5, 4)"),
    ({"boxes": zeros(2, 5, 2, 4)}, ValueError, "(2, 5, 3, 4) for a box per class"),
    ({"boxes": zeros(2, 5, 4, dtype=complex)}, TypeError, "real numbers"),
    ({"scores": zeros(2, 5, 3)}, ValueError, "(2, C, 5) to match boxes, got (2, 5, 3)"),
    ({"scores": zeros(3, 5)}, ValueError, "(2, C, 5)"),
    ({"scores": zeros(2, 3, 5, dtype=bool)}, TypeError, "real numbers"),
    ({"scores": zeros(2**24 + 1, 1, 1), "boxes": zeros(2**24 + 1, 1, 4)}, ValueError, "images"),
    ({"scores": zeros(1, 1, 2**24 + 1), "boxes": zeros(1, 2**24 + 1, 4)}, ValueError, "anchors"),
    ({"scores": zeros(2, 2**20 + 1, 5)}, ValueError, "classes"),
    ({"scores": zeros(1, 2**15, 2**15 + 1), "boxes": zeros(1, 2**15 + 1, 4)}, ValueError, "of an image"),
    ({"score_threshold": np.nan}, ValueError, "must not be NaN"),
    ({"score_threshold": None}, TypeError, "real number"),
    ({"iou_threshold": 1.5}, ValueError, "within [0, 1]"),
    ({"max_output": -1}, ValueError, "at least 0"),
    ({"max_output": None}, TypeError, "integer"),
    ({"max_output": 2**30}, ValueError, "at most 2147483647"),
    ({"max_candidates": -1}, ValueError, "at least 0"),
    ({"classes": [0, 3]}, ValueError, "below the 3 of scores, got 3"),
    ({"classes": [-1]}, ValueError, "got -1"),
    ({"classes": [2**70]}, ValueError, "below the 3"),
    ({"classes": ["person"]}, TypeError, "must be an integer, got 'person'"),
    ({"classes": np.array([True, False, True])}, TypeError, "mask"),
    ({"multi_label": 2}, ValueError, "0 or 1"),
    ({"class_agnostic": "yes"}, TypeError, "integer"),
    ({"center_point_box": 2}, ValueError, "0 or 1"),
)
def test_refusals(backend, refusal):
    assert_refused(refusal, geomops.multiclass_nms, boxes=zeros(2, 5, 4), scores=zeros(2, 3, 5), **USUAL)


@pytest.mark.backends("cpu")
def test_classes_in_any_form(backend, rng):
    given = scene(rng, 1, 4, 50)
    for forms in ([2], 2, np.int32(2), np.array(2)), ([1, 3], {3, 1}, range(1, 4, 2), np.uint8([1, 0, 3])[::2]):
        expected, *others = (geomops.multiclass_nms(*given, **USUAL, classes=form) for form in forms)
        assert set(expected.labels.ravel()) == {-1, *forms[0]}
        for other in others:
            assert_same(other, expected)
