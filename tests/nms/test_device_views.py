"""The C entries of NMS on views as they lie in device memory."""

import numpy as np
import pytest

from geomops._core import nms, non_max_suppression
from geomops._tools.scenes import clustered_boxes, tied_scores
from nms import reference
from support.common import (
    assert_same,
)
from support.device_views import EACH_BACKEND_AND_LAYOUT, assert_nothing_else_was_written, blank, launch

pytestmark = EACH_BACKEND_AND_LAYOUT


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
