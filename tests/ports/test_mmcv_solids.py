"""mmcv's functions of boxes in space after `register_mmcv`, against its own wrappers."""

import pytest
from mmcv.ops import points_in_boxes_all, points_in_boxes_cpu, points_in_boxes_part

import torch
from geomops._tools.cases.points_in_boxes.scenes import scene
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
