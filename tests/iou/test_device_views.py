"""IoU's C entry on views as they lie in device memory."""

import pytest

from geomops._core import iou
from geomops._tools.scenes import random_boxes
from iou import reference
from support.common import FLOAT_TYPES, assert_same_quotients, cast
from support.device_views import EACH_BACKEND_AND_LAYOUT, assert_nothing_else_was_written, blank, launch

pytestmark = EACH_BACKEND_AND_LAYOUT


@pytest.mark.parametrize("dtype", FLOAT_TYPES[:2])
@pytest.mark.parametrize(("m", "n", "aligned"), [(37, 259, False), (259, 5, False), (1601, 1601, True)])
def test_iou(backend, rng, layout, dtype, m, n, aligned):
    bboxes, gtboxes = cast(random_boxes(rng, m), dtype), cast(random_boxes(rng, n), dtype)
    expected = reference.iou(bboxes, gtboxes, aligned=aligned)
    overlap = blank(layout, expected.shape, dtype)
    launch(backend, iou.ENTRY, (layout(bboxes), layout(gtboxes)), ("iou", 0, aligned), [overlap])
    assert_same_quotients(overlap, expected)
    assert_nothing_else_was_written(overlap)
