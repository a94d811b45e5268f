"""Bad arguments get the same error on every back end. The rest of rotated NMS's are those of tests/nms."""

import numpy as np
import pytest

import geomops
from support.common import assert_refused, assert_same, each_refusal, zeros

pytestmark = pytest.mark.usefixtures("backend")


@each_refusal(
    ({"boxes1": zeros(5)}, ValueError, "(N, 5) or (N, 7), got (5,)"),
    ({"boxes1": zeros(3, 6)}, ValueError, "(N, 5) or (N, 7), got (3, 6)"),
    ({"boxes1": None}, TypeError, "real numbers"),
    ({"boxes1": zeros(2**31, 5)}, ValueError, "at most 2147483647"),
    ({"boxes2": zeros(2, 7)}, ValueError, "(N, 5), like boxes1, got (2, 7)"),
    ({"boxes2": zeros(1, 2, 5)}, ValueError, "got (1, 2, 5)"),
    ({"mode": "giou"}, ValueError, "'iou', 'iof', 'overlap' or 'probiou', got 'giou'"),
    ({"boxes1": zeros(3, 7), "boxes2": zeros(2, 7), "mode": "probiou"}, ValueError, "(N, 5) for ProbIoU, got (3, 7)"),
    ({"aligned": True}, ValueError, "(3, 5)"),
    ({"aligned": "no"}, TypeError, "got 'no'"),
)
def test_bad_argument_of_iou(refusal):
    assert_refused(refusal, geomops.rotated_iou, boxes1=zeros(3, 5), boxes2=zeros(2, 5))


@each_refusal(
    ({"boxes": zeros(3, 4)}, ValueError, "(N, 5) or (N, 7), got (3, 4)"),
    ({"scores": zeros(2)}, ValueError, "(3,)"),
    ({"iou_threshold": 1.5}, ValueError, "within [0, 1]"),
    ({"overlap": "iof"}, ValueError, "'iou' or 'probiou', got 'iof'"),
    ({"greedy": "no"}, TypeError, "got 'no'"),
)
def test_bad_argument_of_nms(refusal):
    assert_refused(refusal, geomops.rotated_nms, boxes=zeros(3, 5), scores=zeros(3), iou_threshold=0.5)


@pytest.mark.parametrize("columns", [5, 7])
def test_an_empty_list_goes_with_either_form(columns):
    assert_same(geomops.rotated_iou([], zeros(3, columns)), np.empty((0, 3), np.float32))
    assert_same(geomops.rotated_iou(zeros(3, columns), []), np.empty((3, 0), np.float32))
    assert_same(geomops.rotated_iou([], []), np.empty((0, 0), np.float32))
    assert_same(geomops.rotated_nms([], [], 0.5), np.empty(0, np.int64))
