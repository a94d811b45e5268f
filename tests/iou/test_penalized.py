"""GIoU, DIoU, CIoU, their losses and their gradients, on every back end."""

import os
from functools import partial

import numpy as np
import pytest

import geomops
from geomops._core import iou_loss
from geomops._runtime.backends import host_place
from geomops._tools.chips import division_ulps
from geomops._tools.compare import COMPOUND_SLACK, first_difference
from geomops._tools.scenes import odd_boxes, random_boxes
from iou import reference
from support.common import FLOAT_TYPES, STRIDED_LAYOUTS, A, cast, each
from support.shipped_data import SEQUENCES, pedestrians

pytestmark = pytest.mark.usefixtures("backend")
MODES = "giou", "diou", "ciou"
each_mode = pytest.mark.parametrize("mode", MODES)
each_backward = pytest.mark.parametrize(
    ("mode", "is_loss"), [("iou", False), *((mode, is_loss) for mode in MODES for is_loss in (False, True))]
)


def loss(bboxes, gtboxes, mode, eps=1e-7, backend=None):
    return iou_loss.run(host_place(backend), bboxes, gtboxes, mode, eps)


def backward(incoming, bboxes, gtboxes, mode, is_loss, wanted=(True, True), eps=1e-7, backend=None):
    return iou_loss.run_backward(host_place(backend), incoming, bboxes, gtboxes, mode, eps, is_loss, *wanted)


def assert_as_stated(function, *arguments, **options):
    """Bit for bit what the NumPy statement gives, unless the back end divides as the chip does."""
    call, ulps = partial(function, *arguments, **options), division_ulps(os.environ["GEOMOPS_BACKEND"])
    assert first_difference(call(), call(backend="numpy"), ulps, ulps * COMPOUND_SLACK) is None


def assert_near(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=6e-7)


def overlapping(rng, count):
    """Most pairs overlap, some nearly coincide, and some lie apart."""
    boxes = random_boxes(rng, count, 100, 8, 60)
    return boxes, boxes + np.float32(rng.uniform(-3, 3, (count, 4)) + rng.choice([0, 0, 9, 70], (count, 1)))


@each(
    "case",
    {
        "giou": ("giou", [[-0.0794, 0.5, -0.3333], [0.0333, 0.0833, 0]]),
        "ciou": ("ciou", [[0.0317, 0.4468, -0.4], [0.1579, 0.2371, -0.2267]]),
    },
)
def test_every_box_meets_every_other(case):
    mode, expected = case
    overlap = geomops.iou([[0, 0, 2, 2], [0, 0, 4, 2]], [[1, 1, 3, 3], [0, 0, 2, 4], [4, 0, 6, 2]], mode)
    np.testing.assert_allclose(overlap, expected, atol=5e-5)


@each_mode
def test_values_and_losses_follow_the_definitions(rng, mode):
    first, second = overlapping(rng, 150)
    second[::7] = second[::7][:, [2, 1, 0, 3]]  # a network may well predict a negative width
    assert_near(geomops.iou(first, second[:70], mode), reference.penalized(first, second[:70], mode)[0])
    assert_near(geomops.iou(first, second, mode, aligned=True), reference.penalized(first, second, mode, True)[0])
    assert_near(loss(first, second, mode), reference.penalized(first, second, mode, True, True)[0])


@each_mode
def test_a_tracker_against_the_truth(mode):
    found, truth = (pedestrians(SEQUENCES[0], kind).boxes for kind in ("test", "gt"))
    assert_near(geomops.iou(found, truth, mode), reference.penalized(found, truth, mode)[0])


@each_mode
def test_equal_boxes_have_no_loss(rng, mode):
    boxes = random_boxes(rng, 99)
    assert_near(loss(boxes, boxes, mode), 0)


def test_ciou_of_every_aspect_ratio():
    """Far apart, so that the shapes' penalty is all that varies. A box without height has a right angle."""
    sizes = np.float32([[1, 0], [0, 1], *([np.exp(power), 1] for power in np.linspace(-9, 9, 300))])
    boxes = np.hstack([np.zeros_like(sizes), sizes])
    others = np.float32([[-3, -3, -2, -2.9], [-3, -3, -2.9, -2]])
    assert_near(geomops.iou(boxes, others, "ciou"), reference.penalized(boxes, others, "ciou")[0])


@each_backward
def test_gradients_are_those_of_the_definitions(rng, mode, is_loss):
    sets, incoming = overlapping(rng, 150), rng.uniform(-2, 2, (150, 1)).astype(np.float32)
    expected = reference.gradients(*sets, mode, is_loss) * incoming
    np.testing.assert_allclose(backward(incoming, *sets, mode, is_loss), expected, rtol=1e-4, atol=2e-7)
    for which in 0, 1:
        one = backward(incoming, *sets, mode, is_loss, wanted=(which == 0, which == 1))
        np.testing.assert_allclose(one[which], expected[which], rtol=1e-4, atol=2e-7)
        assert one[1 - which].shape == (0, 4)


@each_mode
def test_a_pair_gives_the_same_bits_wherever_it_lies(rng, mode):
    box, gtbox = random_boxes(rng, 2, extent=5)
    expected = geomops.iou([box], [gtbox], mode).item()
    assert (geomops.iou(np.tile(box, (70, 1)), np.tile(gtbox, (600, 1)), mode) == expected).all()
    assert (geomops.iou(np.tile(box, (999, 1)), np.tile(gtbox, (999, 1)), mode, aligned=True) == expected).all()


@pytest.mark.backends("cpu", "sim", "sim_950", "npu")
@each_mode
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_odd_boxes(rng, mode, dtype):
    first, second = cast(odd_boxes(rng, 700), dtype), cast(odd_boxes(rng, 700), dtype)
    incoming = cast(rng.integers(-2, 3, (700, 1)), dtype)
    assert_as_stated(geomops.iou, first[:70], second[:130], mode)
    assert_as_stated(geomops.iou, first, second, mode, aligned=True)
    assert_as_stated(loss, first, second, mode, 0.01)
    for kind, is_loss in (mode, True), (mode, False), ("iou", False):
        assert_as_stated(backward, incoming, first, second, kind, is_loss, eps=0.5)


@pytest.mark.backends("cpu", "sim", "sim_950", "npu")
@pytest.mark.parametrize("mode", ["mmdet_giou", "mmdet_diou", "mmdet_ciou", "yolo_ciou"])
def test_other_packages_losses(rng, mode):
    """tests/ports holds them to their originals."""
    first, second = np.hstack([overlapping(rng, 300), [odd_boxes(rng, 700), odd_boxes(rng, 700)]])
    assert_as_stated(loss, first, second, mode, 0.01)
    assert_as_stated(backward, np.float32(rng.integers(-2, 3, (1000, 1))), first, second, mode, True, eps=0.5)


@each_mode
def test_nan_in_any_coordinate_gives_nan(mode):
    spoiled, clean = np.float32(np.where(np.eye(4), np.nan, A)), np.float32([A] * 4)
    for sets in (spoiled, clean), (clean, spoiled):
        results = geomops.iou(*sets, mode), loss(*sets, mode), *backward(clean[:, 2:3], *sets, mode, True)
        assert all(np.isnan(result).all() for result in results)


@pytest.mark.parametrize("dtype", FLOAT_TYPES[:2])
@pytest.mark.parametrize("size", [1, 7, 9, 63, 64, 65, 79, 80, 129, 257, 321, 511, 512, 513, 1025])
def test_tile_edges(rng, size, dtype):
    first, second = (cast(boxes, dtype) for boxes in overlapping(rng, size))
    few = cast(random_boxes(rng, 3), dtype)
    assert_as_stated(geomops.iou, first, few, "ciou")
    assert_as_stated(geomops.iou, few, first, "ciou")
    assert_as_stated(loss, first, second, "ciou")
    assert_as_stated(backward, np.ones((size, 1), dtype), first, second, "ciou", True)


@pytest.mark.parametrize("cores", ["1", "2"])
@pytest.mark.parametrize("size", [1087, 1088, 1089, 1281, 2177, 4355])
@pytest.mark.backends("sim", "sim_950", "sim_310P")
def test_tile_edges_within_a_core(rng, monkeypatch, size, cores):
    monkeypatch.setenv("GEOMOPS_SIM_CORES", cores)
    first, second = overlapping(rng, size)
    assert_as_stated(geomops.iou, first[:131], second, "giou")
    assert_as_stated(loss, first, second, "diou")
    assert_as_stated(backward, first[:, :1], first, second, "giou", True)


@each("layout", STRIDED_LAYOUTS)
def test_views(rng, layout):
    first, second = map(layout, overlapping(rng, 600))
    assert_as_stated(geomops.iou, first[:70], second, "diou")
    assert_as_stated(backward, np.broadcast_to(np.float32(0.5), (600, 1)), first, second, "diou", True)


@each_mode
def test_empty(mode):
    nothing = np.empty((0, 4), np.float32)
    assert geomops.iou(nothing, [A], mode).shape == (0, 1) == loss(nothing, nothing, mode).shape
    assert [each.shape for each in backward(nothing[:, :1], nothing, nothing, mode, True)] == [(0, 4)] * 2
