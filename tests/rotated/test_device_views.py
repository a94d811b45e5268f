"""The C entries on views as they lie in device memory."""

import numpy as np
import pytest

import geomops
from geomops._core import rotated_iou, rotated_nms
from geomops._tools.cases.rotated.scenes import cars
from geomops._tools.scenes import tied_scores
from support.common import assert_same, assert_same_quotients, cast
from support.device_views import EACH_BACKEND_AND_LAYOUT, assert_nothing_else_was_written, blank, launch

pytestmark = [
    *EACH_BACKEND_AND_LAYOUT,
    pytest.mark.parametrize(("dtype", "columns"), [(np.float32, 7), (np.float16, 5)]),
]


@pytest.mark.parametrize(("m", "n", "aligned"), [(9, 259, False), (259, 5, False), (600, 600, True)])
def test_iou(backend, rng, layout, dtype, columns, m, n, aligned):
    first, second = cast(cars(rng, m, 10, columns), dtype), cast(cars(rng, n, 10, columns), dtype)
    expected = geomops.rotated_iou(first, second, aligned=aligned, backend="numpy")
    overlap = blank(layout, expected.shape, dtype)
    launch(backend, rotated_iou.ENTRY, (layout(first), layout(second)), ("iou", aligned), [overlap])
    assert_same_quotients(overlap, expected)
    assert_nothing_else_was_written(overlap)


def test_nms(backend, rng, layout, dtype, columns):
    boxes, scores = cast(cars(rng, 600, 10, columns), dtype), tied_scores(rng, 600)
    outputs = blank(layout, (9,), np.int64), blank(layout, (1,), np.int64)
    launch(backend, rotated_nms.ENTRY, (layout(boxes), layout(scores), None), (0.3, 9, "iou", True, True), outputs)
    assert_same(outputs, geomops.rotated_nms(boxes, scores, 0.3, max_output=9, padded=True, backend="numpy"))
