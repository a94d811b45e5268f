"""mmcv's functions of boxes in space after `register_mmcv`, against its own wrappers."""

import pytest
from mmcv.ops import (
    RoIPointPool3d,
    boxes_iou3d,
    boxes_overlap_bev,
    nms3d,
    nms3d_normal,
    points_in_boxes_all,
    points_in_boxes_cpu,
    points_in_boxes_part,
)
from torch.testing import assert_close

import torch
from geomops._tools.cases.points_in_boxes.scenes import scene
from geomops._tools.cases.rotated.scenes import cars
from ports.porting import assert_as_upstream

each_search = pytest.mark.parametrize("search", [points_in_boxes_part, points_in_boxes_all, points_in_boxes_cpu])


@each_search
@pytest.mark.parametrize("shape", [(2, 300, 20), (2, 0, 20), (2, 30, 0)])
def test_points_in_boxes(rng, search, shape):
    points, boxes = map(torch.from_numpy, scene(rng, *shape))
    wider = torch.cat([boxes, boxes], dim=2)
    assert_as_upstream(search, points=points, boxes=wider[..., :7])
    assert torch.equal(wider[..., :7], boxes)


@each_search
@pytest.mark.parametrize("second", [torch.float16, torch.float32, torch.float64, torch.int32])
@pytest.mark.parametrize("first", [torch.bfloat16, torch.float32, torch.float64])
def test_z_is_the_bottom(search, first, second):
    points = torch.tensor([[[0, 0, z] for z in (-0.25, 0, 3, 3.25)]], dtype=first, requires_grad=True)
    found = search(points, torch.tensor([[[0, 0, 0, 2, 2, 3, 1]]], dtype=second))
    assert found.flatten().tolist() == ([-1, 0, 0, -1] if search is points_in_boxes_part else [0, 1, 1, 0])


@each_search
def test_misshaped_boxes_are_refused(search):
    with pytest.raises(ValueError, match=r"boxes must have shape \(B, T, 7\), got \(1, 2, 5\)"):
        search(torch.ones(1, 4, 3), torch.ones(1, 2, 5))


@pytest.mark.parametrize("samples", [0, 4, 64])
@pytest.mark.parametrize("shape", [(2, 300, 20), (2, 10, 20), (2, 0, 20), (2, 30, 1)])
def test_roipoint_pool3d(rng, shape, samples):
    points, boxes = map(torch.from_numpy, scene(rng, *shape))
    assert_as_upstream(RoIPointPool3d(samples), points, torch.cat([points * 2, points * 3], dim=2), boxes)


def test_pooling_repeats_points_and_has_gradients():
    points = torch.tensor([[[0.0, 0, 1], [9, 9, 9], [0.5, 0, 2]]], requires_grad=True)
    features = torch.tensor([[[10.0], [20], [30]]], requires_grad=True)
    pooled, empty = RoIPointPool3d(5)(points, features, torch.tensor([[[0, 0, 0, 2, 2, 3, 0], [5, 0, 0, 2, 2, 3, 0]]]))
    assert (pooled[0, :, :, 3].tolist(), empty.tolist()) == ([[10, 30, 10, 30, 10], [0] * 5], [[0, 1]])
    pooled.sum().backward()
    assert features.grad.flatten().tolist() == points.grad[0, :, 0].tolist() == [3, 0, 2]


@pytest.mark.parametrize("rows", [0, 30])
@pytest.mark.parametrize("overlap", [boxes_overlap_bev, boxes_iou3d])
def test_overlaps(rng, overlap, rows):
    first, second = (torch.from_numpy(cars(rng, count, columns=7)) for count in (rows, 20))
    assert_as_upstream(overlap, first, boxes_b=second, atol=1e-5)


def test_an_area_is_never_float16():
    boxes = torch.tensor([[500, 500, 0, 300, 300, 1, 0.3]]).half()
    assert_close(boxes_overlap_bev(boxes, boxes), torch.tensor([[90_000.0]]))
    assert_close(boxes_iou3d(boxes, boxes), torch.ones(1, 1).half())


@pytest.mark.parametrize("overlap", [boxes_overlap_bev, boxes_iou3d])
def test_overlaps_are_constants(overlap):
    boxes = torch.ones(2, 7, requires_grad=True)
    assert not overlap(boxes, boxes).requires_grad


def test_z_is_the_centre_for_overlaps():
    first, second = torch.tensor([[0, 0, 0, 2, 2, 4, 0]]), torch.tensor([[0, 0, 2, 2, 2, 2, 0]], dtype=torch.float16)
    assert_close(boxes_iou3d(first, second), torch.tensor([[0.2]]))


@pytest.mark.parametrize("threshold", [-0.5, 0, 0.3, 1.5])
@pytest.mark.parametrize("count", [0, 40])
@pytest.mark.parametrize("nms", [nms3d, nms3d_normal])
def test_nms(rng, nms, count, threshold):
    boxes = torch.from_numpy(cars(rng, count, columns=7))
    assert_as_upstream(nms, boxes, torch.from_numpy(rng.random(count, "float32")), iou_threshold=threshold)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: boxes_iou3d(torch.ones(2, 7), torch.ones(2, 5)), r"boxes_b must have shape \(n, 7\)"),
        (lambda: nms3d(torch.ones(2, 5), torch.ones(2), 0.5), r"boxes must have shape \(n, 7\)"),
        (lambda: nms3d_normal(torch.ones(2, 7), torch.ones(3), 0.5), "scores must have shape"),
        (lambda: RoIPointPool3d()(torch.ones(1, 4, 3), torch.ones(1, 5, 2), torch.ones(1, 2, 7)), r"\(1, 4, C\)"),
        (lambda: RoIPointPool3d(-1)(torch.ones(1, 4, 3), torch.ones(1, 4, 2), torch.ones(1, 2, 7)), "negative"),
    ],
)
def test_what_cannot_match_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
