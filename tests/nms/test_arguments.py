"""NMS: bad arguments get the same error on every back end, and good ones are taken in any usual form."""

import numpy as np
import pytest

import geomops
from support.common import (
    BFLOAT16,
    FAR,
    A,
    assert_refused,
    cast,
    each_refusal,
    output_of,
    zeros,
)

pytestmark = pytest.mark.usefixtures("backend")
BOXES = np.float32([A, [0, 0, 10, 9], FAR])
SCORES = np.float32([0.9, 0.8, 0.7])


@each_refusal(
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
    ({"padded": 2}, ValueError, "0 or 1, got 2"),
)
def test_bad_argument_of_the_onnx_form(refusal):
    assert_refused(refusal, geomops.non_max_suppression, boxes=BOXES[None], scores=SCORES[None, None])


@each_refusal(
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
)
def test_bad_argument_of_the_labelled_form(refusal):
    assert_refused(refusal, geomops.nms, boxes=BOXES, scores=SCORES, iou_threshold=0.5)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint64, np.longdouble])
def test_scores_of_other_types(dtype):
    assert geomops.nms(BOXES, np.array([1, 3, 2], dtype), 0.5).tolist() == [1, 2]


def test_a_mask_that_hides_nothing_is_no_obstacle():
    assert geomops.nms(np.ma.masked_invalid(BOXES), np.ma.masked_less(SCORES, 0), 0.5).tolist() == [0, 2]


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16, np.float32])
def test_narrow_scalars(dtype):
    assert geomops.nms(BOXES, SCORES, cast([0.5], dtype)[0]).tolist() == [0, 2]


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16, np.float32, np.float64])
def test_labels_from_a_float_column(dtype):
    table = cast([[*A, 0.9, 0], [0, 0, 10, 8, 0.8, -0.0], [*FAR, 0.7, 1], [*A, 0.6, 1]], dtype)
    assert geomops.nms(table[:, :4], table[:, 4], 0.5, labels=table[:, 5]).tolist() == [0, 2, 3]


@pytest.mark.parametrize("nothing", [np.array([]), [], np.empty((1, 0), np.float32)])
def test_an_empty_score_threshold_is_none(nothing):
    assert geomops.non_max_suppression([BOXES], [[-SCORES]], 5, 0.5, nothing)[:, 2].tolist() == [2, 1]


def test_nullable_and_empty_tables():
    pandas = pytest.importorskip("pandas")
    sides = ["x0", "y0", "x1", "y1"]
    table = pandas.DataFrame(BOXES, columns=sides).assign(score=SCORES, label=[0, 0, 1]).convert_dtypes()
    assert geomops.nms(table[sides], table.score, 0.5, labels=table.label).tolist() == [0, 2]
    empty = pandas.DataFrame(columns=table.columns)
    assert geomops.nms(empty[sides], empty.score, 0.5, labels=empty.label).tolist() == []
    table.loc[1, "x1"] = pandas.NA
    with pytest.raises(TypeError, match="boxes must hold real numbers, got object <NA>"):
        geomops.nms(table[sides], table.score, 0.5)


NO_LIMIT = """
import resource
import numpy as np
import geomops

resource.setrlimit(resource.RLIMIT_AS, (3_000_000 * 1024,) * 2)
scores = np.zeros(8400, np.float32)
scores[5] = 0.9
try:
    rows = geomops.non_max_suppression(
        np.zeros((16, 8400, 4), np.float32), np.broadcast_to(scores, (16, 1203, 8400)), 2**63 - 1, 0.5, 0.25
    )
    print(rows.tolist() == [[batch, label, 5] for batch in range(16) for label in range(1203)])
except MemoryError as error:
    print(error)
"""


@pytest.mark.backends("cpu", "sim")
def test_no_limit_reserves_the_worst_case_only_on_a_device(backend):
    printed = output_of("-c", NO_LIMIT, GEOMOPS_BACKEND=backend, OPENBLAS_NUM_THREADS="1")
    assert printed == "True\n" if backend == "cpu" else "a lower limit takes less memory" in printed
