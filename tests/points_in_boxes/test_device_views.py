"""The C entries of points in boxes on views as they lie in device memory."""

import numpy as np
import pytest

from geomops._core.points_in_boxes import ALL_ENTRY, FIRST_ENTRY
from geomops._tools.cases.points_in_boxes.scenes import scene
from points_in_boxes.reference import first_of, holds
from support.common import assert_same
from support.device_views import EACH_BACKEND_AND_LAYOUT, assert_nothing_else_was_written, blank, launch

pytestmark = EACH_BACKEND_AND_LAYOUT


@pytest.mark.parametrize("boxes", [5, 32, 133])
def test_both_entries(backend, rng, layout, boxes):
    inputs = scene(rng, 2, 70, boxes)
    inside = holds(*inputs)
    first, flags = blank(layout, inside.shape[:2], np.int32), blank(layout, inside.shape, np.uint8)
    launch(backend, FIRST_ENTRY, [*map(layout, inputs)], (0,), [first])
    launch(backend, ALL_ENTRY, [*map(layout, inputs)], (0,), [flags.view(bool)])
    assert_same((first, flags), (first_of(inside), inside.view(np.uint8)))
    assert_nothing_else_was_written(first)
    assert_nothing_else_was_written(flags)
