"""IoU: bad arguments get the same error on every back end, and good ones are taken in any usual form."""

import numpy as np
import pytest

import geomops
from support.common import (
    BFLOAT16,
    FAR,
    A,
    assert_refused,
    assert_same,
    cast,
    each_refusal,
    zeros,
)

pytestmark = pytest.mark.usefixtures("backend")
BOXES = np.float32([A, [0, 0, 10, 9], FAR])


def overlapping_output(strides):
    return np.lib.stride_tricks.as_strided(np.zeros(6, np.float32), (3, 2), strides)


@each_refusal(
    ({"bboxes": zeros(4)}, ValueError, "(m, 4), got (4,)"),
    ({"bboxes": zeros(3, 5)}, ValueError, "(m, 4), got (3, 5)"),
    ({"bboxes": [A, [0, 0]]}, ValueError, "rectangular"),
    ({"bboxes": None}, TypeError, "real numbers, got object"),
    ({"bboxes": "boxes"}, TypeError, "real numbers"),
    ({"bboxes": zeros(3, 4, dtype=complex)}, TypeError, "got complex128"),
    ({"bboxes": zeros(2**31, 4)}, ValueError, "at most 2147483647"),
    ({"gtboxes": zeros(1, 2, 4)}, ValueError, "(n, 4), got (1, 2, 4)"),
    ({"gtboxes": zeros(2, 4, dtype=bool)}, TypeError, "got bool"),
    ({"mode": "eiou"}, ValueError, "'iou', 'iof', 'giou', 'diou' or 'ciou', got 'eiou'"),
    ({"eps": 1e-7, "mode": "diou"}, ValueError, "must be 0 for mode 'diou', got 1e-07"),
    ({"mode": None}, ValueError, "got None"),
    ({"eps": -0.1}, ValueError, "at least 0, got -0.1"),
    ({"eps": np.nan}, ValueError, "got nan"),
    ({"eps": 1e39}, ValueError, "finite"),
    ({"eps": "1"}, TypeError, "real number, got '1'"),
    ({"eps": 1j}, TypeError, "real number"),
    ({"eps": np.zeros(2)}, ValueError, "single number, got shape (2,)"),
    ({"aligned": True}, ValueError, "(3, 4)"),
    ({"aligned": "no"}, TypeError, "got 'no'"),
    ({"out": np.zeros((2, 3), np.float32)}, ValueError, "(3, 2), got (2, 3)"),
    ({"out": np.zeros((3, 2))}, TypeError, "got float64"),
    ({"out": np.zeros((3, 2), ">f4")}, TypeError, "got >f4"),
    ({"out": [[0, 0]] * 3}, TypeError, "got list"),
    ({"out": zeros(3, 2)}, ValueError, "writable"),
    ({"out": overlapping_output((0, 4))}, ValueError, "overlap itself"),
    ({"out": overlapping_output((4, 4))}, ValueError, "overlap itself"),
    ({"backend": "cuda"}, ValueError, "npu, sim, cpu, numpy, got 'cuda'"),
)
def test_bad_argument(refusal):
    out = np.full((3, 2), -7, np.float32)
    assert_refused(refusal, geomops.iou, bboxes=BOXES, gtboxes=BOXES[:2], out=out)
    assert (out == -7).all()


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint64, np.longdouble])
def test_other_numbers_become_float32(dtype):
    assert_same(geomops.iou(BOXES.astype(dtype), BOXES), geomops.iou(BOXES, BOXES))


def test_a_masked_out_is_unmasked():
    assert geomops.iou([A], [A, FAR], out=np.ma.masked_all((1, 2), np.float32)).tolist() == [[1, 0]]


def test_an_empty_list_goes_with_any_type():
    assert_same(geomops.iou([], BOXES.astype(np.float16)), np.empty((0, 3), np.float16))
    assert_same(geomops.iou(cast(BOXES, BFLOAT16), []), np.empty((3, 0), BFLOAT16))
