"""Bad arguments get the same error on every back end, and good ones are taken in any usual form."""

import re
import warnings

import numpy as np
import pytest

import geomops
from support import BFLOAT16, FAR, A, assert_same, cast

BOXES = np.float32([A, [0, 0, 10, 9], FAR])
SCORES = np.float32([0.9, 0.8, 0.7])
GOOD = {
    "iou": {"bboxes": BOXES, "gtboxes": BOXES[:2], "out": np.full((3, 2), -7, np.float32)},
    "stack_ball_query": {
        "xyz": np.zeros((3, 5), np.float32),
        "center_xyz": np.zeros((2, 3), np.float32),
        "xyz_batch_cnt": np.int32([3, 2]),
        "center_xyz_batch_cnt": np.int32([1, 1]),
        "max_radius": 1.0,
        "sample_num": 4,
    },
    "non_max_suppression": {"boxes": BOXES[None], "scores": SCORES[None, None]},
    "nms": {"boxes": BOXES, "scores": SCORES, "iou_threshold": 0.5},
}


def zeros(*shape, dtype=np.float32):
    """Read-only, and as large as one likes: it takes no memory."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def overlapping_output(strides):
    return np.lib.stride_tricks.as_strided(np.zeros(6, np.float32), (3, 2), strides)


# The arguments to replace, and a part of the message. The message must also name the first of those arguments.
BAD = {
    "iou": [
        ({"bboxes": zeros(4)}, ValueError, "(m, 4), got (4,)"),
        ({"bboxes": zeros(3, 5)}, ValueError, "(m, 4), got (3, 5)"),
        ({"bboxes": [A, [0, 0]]}, ValueError, "rectangular"),
        ({"bboxes": None}, TypeError, "real numbers, got object"),
        ({"bboxes": "boxes"}, TypeError, "real numbers"),
        ({"bboxes": zeros(3, 4, dtype=complex)}, TypeError, "got complex128"),
        ({"bboxes": zeros(2**31, 4)}, ValueError, "at most 2147483647"),
        ({"gtboxes": zeros(1, 2, 4)}, ValueError, "(n, 4), got (1, 2, 4)"),
        ({"gtboxes": zeros(2, 4, dtype=bool)}, TypeError, "got bool"),
        ({"gtboxes": zeros(2, 4, dtype=np.float16)}, TypeError, "same type, got float32 and float16"),
        ({"mode": "giou"}, ValueError, "'iou' or 'iof', got 'giou'"),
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
    ],
    "stack_ball_query": [
        ({"xyz": zeros(5, 3)}, ValueError, "pass xyz.T"),
        ({"xyz": zeros(3, 2**31)}, ValueError, "at most 2147483647"),
        ({"center_xyz": zeros(3, 2)}, ValueError, "(M, 3), got (3, 2)"),
        ({"center_xyz": zeros(2, 3, dtype=BFLOAT16)}, TypeError, "got float32 and bfloat16"),
        ({"xyz_batch_cnt": np.int32(5)}, ValueError, "(B,), got ()"),
        ({"xyz_batch_cnt": np.int32([5])}, ValueError, "(1,)"),
        ({"xyz_batch_cnt": np.int64([3, 2])}, TypeError, "got int64 and int32"),
        ({"xyz_batch_cnt": np.int16([3, 2])}, TypeError, "int32 or int64, got int16"),
        ({"xyz_batch_cnt": [3.0, 2.0]}, TypeError, "got float64"),
        ({"xyz_batch_cnt": [3, 3]}, ValueError, "sum to 5, got 6"),
        ({"xyz_batch_cnt": [6, -1]}, ValueError, "negative, got -1"),
        ({"xyz_batch_cnt": [2**32 + 3, 2]}, ValueError, "sum to 5"),
        ({"center_xyz_batch_cnt": [1, 0]}, ValueError, "sum to 2, got 1"),
        ({"max_radius": 0}, ValueError, "above 0, got 0"),
        ({"max_radius": np.nan}, ValueError, "got nan"),
        ({"max_radius": None}, TypeError, "got None"),
        ({"sample_num": 0}, ValueError, "at least 1, got 0"),
        ({"sample_num": 2.5}, TypeError, "integer, got 2.5"),
        ({"sample_num": 2**31}, ValueError, "at most 2147483647"),
        ({"sample_num": 2**64 + 4}, ValueError, "at most 2147483647"),
    ],
    "non_max_suppression": [
        ({"boxes": BOXES}, ValueError, "(B, N, 4), got (3, 4)"),
        ({"boxes": zeros(1, 3, 5)}, ValueError, "(B, N, 4)"),
        ({"boxes": zeros(1, 2**30 + 1, 4), "scores": zeros(1, 1, 2**30 + 1)}, ValueError, "at most 1073741824"),
        ({"scores": zeros(1, 3)}, ValueError, "(1, C, 3)"),
        ({"scores": zeros(2, 1, 3)}, ValueError, "(1, C, 3)"),
        ({"scores": zeros(1, 3, 1)}, ValueError, "got (1, 3, 1)"),
        ({"scores": zeros(1, 2**24 + 1, 3)}, ValueError, "at most 16777216"),
        ({"max_output_boxes_per_class": 1.5}, TypeError, "integer"),
        (
            {"max_output_boxes_per_class": 2**16, "boxes": zeros(1, 2**16, 4), "scores": zeros(1, 2**15, 2**16)},
            ValueError,
            "at most 2147483647",
        ),
        ({"iou_threshold": 1.01}, ValueError, "[0, 1], got 1.01"),
        ({"iou_threshold": -0.1}, ValueError, "[0, 1]"),
        ({"iou_threshold": np.nan}, ValueError, "got nan"),
        ({"score_threshold": "high"}, TypeError, "real number"),
        ({"center_point_box": 2}, ValueError, "0 or 1, got 2"),
    ],
    "nms": [
        ({"boxes": BOXES[None]}, ValueError, "(N, 4), got (1, 3, 4)"),
        ({"scores": SCORES[:2]}, ValueError, "(3,) to match boxes, got (2,)"),
        ({"scores": SCORES[:, None]}, ValueError, "got (3, 1)"),
        ({"scores": ["a", "b", "c"]}, TypeError, "real numbers"),
        ({"labels": [0, 1]}, ValueError, "got (2,)"),
        ({"labels": SCORES}, TypeError, "integers, got float32"),
        ({"iou_threshold": 50}, ValueError, "[0, 1], got 50"),
        ({"iou_threshold": 10**400}, ValueError, "got inf"),
        ({"max_output": -1}, ValueError, "None for no limit, got -1"),
        ({"max_output": "all"}, TypeError, "integer"),
    ],
}


@pytest.mark.parametrize(
    ("operator", "changes", "exception", "text"),
    [pytest.param(name, *case, id=f"{name}-{next(iter(case[0]))}") for name, cases in BAD.items() for case in cases],
)
def test_bad_argument(backend, operator, changes, exception, text):
    with pytest.raises(exception, match=re.escape(text)) as raised:
        getattr(geomops, operator)(**{**GOOD[operator], **changes})
    assert next(iter(changes)) in str(raised.value)
    assert (GOOD["iou"]["out"] == -7).all()


@pytest.mark.parametrize("wrap", [lambda x: x, np.array, lambda x: np.array([[x]]), lambda x: np.array(x)[()]])
def test_scalars_in_any_form(backend, wrap):
    rows = geomops.non_max_suppression(BOXES[None], SCORES[None, None], wrap(5), wrap(0.5), wrap(0.75), wrap(0))
    assert rows.tolist() == [[0, 0, 0]]
    assert geomops.nms(BOXES, SCORES, wrap(1), max_output=wrap(2)).tolist() == [0, 1]
    assert geomops.iou(BOXES, BOXES, eps=wrap(1), aligned=wrap(True)).shape == (3, 1)
    options = {"max_radius": wrap(2), "sample_num": wrap(2)}
    assert geomops.stack_ball_query(**{**GOOD["stack_ball_query"], **options}).tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16, np.float32])
def test_narrow_scalars(backend, dtype):
    assert geomops.nms(BOXES, SCORES, cast([0.5], dtype)[0]).tolist() == [0, 2]


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint64, np.longdouble])
def test_other_numbers_become_float32(backend, dtype):
    assert_same(geomops.iou(BOXES.astype(dtype), BOXES), geomops.iou(BOXES, BOXES))
    assert geomops.nms(BOXES, np.array([1, 3, 2], dtype), 0.5).tolist() == [1, 2]


@pytest.mark.parametrize("northing", [5_403_000.123, -5_403_000.123, 2**24 + 1, 1e300])
def test_rounding_map_coordinates_warns_at_the_call(northing):
    xyz = np.array([[0], [northing], [0]])
    with pytest.warns(UserWarning, match="xyz is .* rounds large coordinates .* subtract a common origin") as caught:
        geomops.stack_ball_query(xyz, [[0, 0, 0]], [1], [1], 1, 1)
    assert [warning.filename for warning in caught] == [__file__]


def test_harmless_conversions_are_quiet():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        boxes = [[0.1, 0.2, 7680.3, 4320.7], [5_403_000.5, np.nan, np.inf, 2**24]]
        assert geomops.nms(boxes, [1e300, 5_403_000.123], 0.5).tolist() == [0, 1]
