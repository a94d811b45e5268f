"""Bad arguments get the same error on every back end, and good ones are taken in any usual form."""

import re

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
        ({"labels": SCORES}, ValueError, "whole numbers within the range of int64, got 0.89"),
        ({"labels": [0, 1, np.nan]}, ValueError, "got nan"),
        ({"labels": ["a", "b", "c"]}, TypeError, "real numbers"),
        ({"scores": np.ma.masked_less(SCORES, 0.75)}, ValueError, "has masked elements"),
        ({"boxes": list(np.ma.masked_greater(BOXES, 25))}, ValueError, "has masked elements"),
        ({"iou_threshold": np.ma.masked}, ValueError, "got a masked element"),
        ({"boxes": zeros(2**30 + 1, 4, dtype=float), "scores": zeros(2**30 + 1)}, ValueError, "at most 1073741824"),
        ({"padded": "yes"}, TypeError, "integer"),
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


@pytest.mark.parametrize("dtype", [np.int16, np.uint8, np.int64])
def test_counts_of_any_integer_types(backend, dtype):
    arguments = {**GOOD["stack_ball_query"], "xyz_batch_cnt": np.array([3, 2], dtype)}
    assert geomops.stack_ball_query(**arguments).tolist() == [[0, 1, 2, 0], [0, 1, 0, 0]]


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16, np.float32, np.float64])
def test_labels_from_a_float_column(backend, dtype):
    table = cast([[*A, 0.9, 0], [0, 0, 10, 8, 0.8, -0.0], [*FAR, 0.7, 1], [*A, 0.6, 1]], dtype)
    assert geomops.nms(table[:, :4], table[:, 4], 0.5, labels=table[:, 5]).tolist() == [0, 2, 3]


def test_an_empty_list_goes_with_any_type(backend):
    assert_same(geomops.iou([], BOXES.astype(np.float16)), np.empty((0, 3), np.float16))
    assert_same(geomops.iou(cast(BOXES, BFLOAT16), []), np.empty((3, 0), BFLOAT16))


@pytest.mark.parametrize("nothing", [np.array([]), [], np.empty((1, 0), np.float32)])
def test_an_empty_score_threshold_is_none(backend, nothing):
    assert geomops.non_max_suppression([BOXES], [[-SCORES]], 5, 0.5, nothing)[:, 2].tolist() == [2, 1]


def test_a_mask_that_hides_nothing_is_no_obstacle(backend):
    assert geomops.nms(np.ma.masked_invalid(BOXES), np.ma.masked_less(SCORES, 0), 0.5).tolist() == [0, 2]
    out = np.ma.masked_all((1, 2), np.float32)
    assert geomops.iou([A], [A, FAR], out=out).tolist() == [[1, 0]]


def test_nullable_and_empty_tables(backend):
    pandas = pytest.importorskip("pandas")
    sides = ["x0", "y0", "x1", "y1"]
    table = pandas.DataFrame(BOXES, columns=sides).assign(score=SCORES, label=[0, 0, 1]).convert_dtypes()
    assert geomops.nms(table[sides], table.score, 0.5, labels=table.label).tolist() == [0, 2]
    empty = pandas.DataFrame(columns=table.columns)
    assert geomops.nms(empty[sides], empty.score, 0.5, labels=empty.label).tolist() == []
    table.loc[1, "x1"] = pandas.NA
    with pytest.raises(TypeError, match="boxes must hold real numbers, got object <NA>"):
        geomops.nms(table[sides], table.score, 0.5)
