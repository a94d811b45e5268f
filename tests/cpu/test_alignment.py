"""A wide IoU is cut into tiles at the cache lines of its output."""

import numpy as np
import pytest

import geomops
from geomops._tools.scenes import random_boxes
from support.common import assert_same


@pytest.mark.parametrize("columns", [8193, 9210, 9216])
def test_a_wide_output_may_start_anywhere_in_a_line(rng, columns):
    boxes, others = random_boxes(rng, 2, 100, 10, 200), random_boxes(rng, columns, 100, 10, 200)
    expected = geomops.iou(boxes, others, backend="numpy").ravel()
    for start in range(16):
        memory = np.full(2 * columns + 16, -1, np.float32)
        geomops.iou(boxes, others, out=memory[start : start - 16].reshape(2, columns), backend="cpu")
        assert_same(memory, np.pad(expected, (start, 16 - start), constant_values=-1))
