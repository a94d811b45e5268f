"""The C entry on views as they lie in device memory."""

import numpy as np
import pytest

from geomops._core.multiclass_nms import ENTRY
from multiclass_nms import reference
from support.common import assert_same
from support.device_views import EACH_BACKEND_AND_LAYOUT, assert_nothing_else_was_written, blank, launch

pytestmark = EACH_BACKEND_AND_LAYOUT


@pytest.mark.parametrize(("index_type", "multi_label"), [(np.int32, False), (np.int64, True)])
def test_multiclass_nms(backend, rng, layout, index_type, multi_label):
    boxes, scores = reference.scene(rng, 3, 5, 131)
    shapes = (3, 99, 4), (3, 99), (3, 99), (3, 99), (3,)
    outputs = [blank(layout, *each) for each in zip(shapes, [np.float32] * 2 + [index_type] * 3)]
    scalars = 0.25, 0.5, multi_label, False, None, -1, 0
    launch(backend, ENTRY, (layout(boxes[:, :, None]), layout(scores)), scalars, outputs)
    options = {"score_threshold": 0.25, "iou_threshold": 0.5, "max_output": 99, "multi_label": multi_label}
    for output, expected in zip(outputs, reference.multiclass_nms(boxes, scores, **options)):
        assert_same(output.astype(expected.dtype), expected)
        assert_nothing_else_was_written(output)
