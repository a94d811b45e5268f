"""What torch and C callers can hand to the entries, but the NumPy functions tidy up first.

That is: views that start anywhere in device memory, strided and int32 outputs, and counts that nobody checked.
"""

import numpy as np
import pytest

import reference
from geomops._ops import iou, nms, non_max_suppression, stack_ball_query
from geomops._runtime import backends
from geomops._runtime.host import describe
from geomops._tools.scenes import cloud, clustered_boxes, random_boxes, tied_scores
from support import FLOAT_TYPES, STRIDED_LAYOUTS, assert_same, cast, each

pytestmark = [pytest.mark.backends("cpu", "sim", "npu"), each("layout", STRIDED_LAYOUTS)]


def launch(backend, entry, inputs, scalars, outputs):
    """Calls an entry with the whole buffer behind each view on the device, and brings all the buffers back."""
    if backend == "cpu":
        return backends.library(backend).run(entry, entry.frame(describe, inputs, scalars, outputs))
    buffers = []
    with backends.runtime(backend).session() as session:

        def upload(view):
            buffer = view if view.base is None else view.base
            placed = session.upload(buffer.ctypes.data, buffer.nbytes)
            buffers.append((buffer.ctypes.data, placed, buffer.nbytes))
            return placed + view.ctypes.data - buffer.ctypes.data, *describe(view)[1:]

        backends.host_place(backend).launch(session, entry, entry.frame(upload, inputs, scalars, outputs))
        for buffer in buffers:
            session.download(*buffer)


def blank(layout, shape, dtype):
    return layout(np.full(shape, 77, dtype))


def assert_nothing_else_was_written(view):
    view[...] = 77
    assert view.base is None or (view.base == 77).all()


@pytest.mark.parametrize("dtype", FLOAT_TYPES[:2])
@pytest.mark.parametrize(("m", "n", "aligned"), [(37, 259, False), (259, 5, False), (1601, 1601, True)])
def test_iou(backend, rng, layout, dtype, m, n, aligned):
    bboxes, gtboxes = cast(random_boxes(rng, m), dtype), cast(random_boxes(rng, n), dtype)
    expected = reference.iou(bboxes, gtboxes, aligned=aligned)
    overlap = blank(layout, expected.shape, dtype)
    launch(backend, iou.ENTRY, (layout(bboxes), layout(gtboxes)), ("iou", 0, aligned), [overlap])
    assert_same(overlap, expected)
    assert_nothing_else_was_written(overlap)


@each(
    "counts",
    {
        "right": ([200, 100], [20, 10], [200, 100], [20, 10]),
        "too_many": ([250, 2**31 - 1], [25, 2**31 - 1], [250, 50], [25, 5]),
        "too_few": ([100, 50], [10, 5], [100, 50, 0], [10, 5, 15]),
        "negative": ([-5, 300], [10, -(2**31)], [0, 300, 0], [10, 0, 20]),
    },
)
def test_stack_ball_query(backend, rng, layout, counts):
    given, meant = counts[:2], counts[2:]
    xyz, centers, indices = cloud(rng, 300).T, cloud(rng, 30), blank(layout, (30, 9), np.int32)
    inputs = xyz.copy(), centers, *map(np.int32, given)
    launch(backend, stack_ball_query.ENTRY, [*map(layout, inputs)], (0.2, 9), [indices])
    assert_same(indices, reference.stack_ball_query(xyz, centers, *meant, 0.2, 9))
    assert_nothing_else_was_written(indices)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_nms_onnx(backend, rng, layout, index_type):
    boxes, scores = clustered_boxes(rng, 402).reshape(2, 201, 4), tied_scores(rng, 2, 3, 201)
    rows, count = blank(layout, (2 * 3 * 99, 3), index_type), blank(layout, 1, index_type)
    scalars = 99, 0.5, 0.25, False, False
    launch(backend, non_max_suppression.ENTRY, (layout(boxes), layout(scores)), scalars, (rows, count))
    assert_same(rows[: count[0]].astype(np.int64), reference.non_max_suppression(boxes, scores, 99, 0.5, 0.25))
    assert_nothing_else_was_written(rows)
    assert_nothing_else_was_written(count)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_nms_labelled(backend, rng, layout, index_type):
    boxes, scores, labels = (
        clustered_boxes(rng, 301),
        tied_scores(rng, 301),
        rng.integers(3, size=301, dtype=index_type),
    )
    keep, count = blank(layout, 301, index_type), blank(layout, 1, index_type)
    launch(backend, nms.ENTRY, (layout(boxes), layout(scores), layout(labels)), (0.5, 301, False), (keep, count))
    assert_same(keep[: count[0]].astype(np.int64), reference.nms(boxes, scores, 0.5, labels))
    assert_nothing_else_was_written(keep)
