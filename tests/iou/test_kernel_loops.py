"""The IoU kernels on few cores, where small inputs already take every loop through several turns."""

import numpy as np
import pytest

import geomops
from geomops._core.iou import ENTRY
from geomops._runtime import backends
from geomops._runtime.acl import ACL_MEMCPY_HOST_TO_DEVICE
from geomops._runtime.aclnn import ACL_TYPES
from geomops._tools.scenes import random_boxes
from iou import reference
from support.common import (
    FLOAT_TYPES,
    STRIDED_LAYOUTS,
    assert_same,
    cast,
    each,
)

pytestmark = pytest.mark.usefixtures("two_simulated_cores")
each_type = pytest.mark.parametrize("dtype", FLOAT_TYPES)
each_layout = each("layout", {"contiguous": np.array, **STRIDED_LAYOUTS})


@each_type
@pytest.mark.parametrize("mode", ["iou", "iof"])
@pytest.mark.parametrize(("m", "n"), [(1031, 3), (515, 256), (515, 257), (7, 2049), (1, 5121), (3, 33 * 1024 + 1)])
def test_bands_and_strips(rng, m, n, mode, dtype):
    bboxes, gtboxes = cast(random_boxes(rng, m), dtype), cast(random_boxes(rng, n), dtype)
    assert_same(geomops.iou(bboxes, gtboxes, mode, 0.5), reference.iou(bboxes, gtboxes, mode, 0.5))


@each_type
@each_layout
@pytest.mark.parametrize(("m", "n", "aligned"), [(515, 5, False), (3, 2047, False), (6147, 6147, True)])
def test_boxes_that_travel_in_pieces(rng, m, n, aligned, layout, dtype):
    bboxes, gtboxes = cast(random_boxes(rng, m), dtype), cast(random_boxes(rng, n), dtype)
    expected = reference.iou(bboxes, gtboxes, aligned=aligned)
    assert_same(geomops.iou(layout(bboxes), layout(gtboxes), aligned=aligned), expected)


@pytest.mark.exhaustive
def test_rows_further_apart_than_one_copy_can_step(rng):
    """Needs 9 GB of memory."""
    stride = 2**30 + 64
    bboxes, gtboxes = random_boxes(rng, 2, extent=5), random_boxes(rng, 3, extent=5)
    overlap = np.empty((2, 3), np.float32)
    runtime, matrix = backends.runtime("sim"), (ACL_TYPES["float32"], 2)
    with runtime.session() as session:
        source, target = session.allocate(4 * stride + 16), session.allocate(4 * stride + 12)
        for row, box in enumerate(bboxes):
            runtime.memcpy(source + 4 * stride * row, 16, box.ctypes.data, 16, ACL_MEMCPY_HOST_TO_DEVICE)
        truths = session.upload(gtboxes.ctypes.data, gtboxes.nbytes)
        inputs = (source, *matrix, 2, 4, 4 * stride, 4), (truths, *matrix, 3, 4, 16, 4)
        frame = ENTRY.frame(tuple, inputs, ("iou", 0, False), [(target, *matrix, 2, 3, 4 * stride, 4)])
        backends.host_place("sim").launch(session, ENTRY, frame)
        for row in range(2):
            session.download(overlap[row].ctypes.data, target + 4 * stride * row, 12)
    assert_same(overlap, reference.iou(bboxes, gtboxes))
