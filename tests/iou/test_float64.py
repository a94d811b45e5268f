import numpy as np
import pytest

import geomops
from geomops._core import iou_loss
from geomops._runtime.backends import host_place
from iou import reference
from support.common import STRIDED_LAYOUTS, assert_same, each
from support.float64 import ON_HOST, UTM, each_frame, overlaps, street

pytestmark = [ON_HOST, pytest.mark.usefixtures("backend")]


@each_frame
@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (129, 3), (3, 9), (20, 257), (9, 513)])
def test_iou_is_a_float64_loop_s_rounded(rng, frame, rows, columns):
    boxes = frame.corners(street(rng, 20)[rng.integers(20, size=rows + columns)])
    first, second, eps = boxes[:rows], boxes[rows:], 0.1 * frame.metre
    if eps > 1e38:
        eps = 0.0
    assert_same(geomops.iou(first, second, eps=eps), np.float32([overlaps(box, second, eps) for box in first]))


@each("layout", STRIDED_LAYOUTS)
@pytest.mark.parametrize("mode", ["giou", "diou", "ciou"])
def test_penalized_modes_and_their_losses(backend, rng, mode, layout):
    first = street(rng, 300) + np.tile(UTM[:2], 2)
    second = first + rng.normal(0, 0.2, first.shape)
    expected, _ = reference.penalized(first[:9], second, mode)
    np.testing.assert_allclose(geomops.iou(layout(first[:9]), layout(second), mode), expected, rtol=1e-7, atol=1e-8)
    expected, _ = reference.penalized(first, second, mode, aligned=True, loss=True)
    losses = iou_loss.run(host_place(backend), layout(first), layout(second), mode, 1e-7)
    np.testing.assert_allclose(losses, expected, rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize(("mode", "loss"), [("iou", False), ("giou", True), ("diou", False), ("ciou", True)])
def test_gradients_in_utm_are_those_at_the_origin(backend, rng, mode, loss):
    first = street(rng, 70)
    second = first + rng.normal(0, 0.2, first.shape)
    moved = [boxes + np.tile(UTM[:2], 2) for boxes in (first, second)]
    eps, ones = 1e-7 * (mode != "iou"), np.ones((70, 1), np.float32)
    gradients = iou_loss.run_backward(host_place(backend), ones, *moved, mode, eps, loss, True, True)
    np.testing.assert_allclose(gradients, reference.gradients(first, second, mode, loss), atol=1e-6)
