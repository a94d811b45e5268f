"""`box_iou` of torchvision's rotated formats, and the backward pass of `rotated_iou`."""

import pytest
from torch.testing import assert_close

import geomops
import torch
from geomops._tools.cases.rotated.scenes import cars
from geomops.torch import box_iou

each_format = pytest.mark.parametrize("fmt", ["cxcywhr", "xywhr", "xyxyxyxy"])
SQUARES = {"cxcywhr": [5, 5, 10, 10, 90], "xywhr": [0, 10, 10, 10, 90], "xyxyxyxy": [0, 10, 0, 0, 10, 0, 10, 10]}


@each_format
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_random_boxes_agree_with_torchvision(rng, fmt, dtype):
    ops = pytest.importorskip("torchvision", minversion="0.29").ops
    boxes = torch.from_numpy(cars(rng, 90) * [1, 1, 1, 1, 57]).to(dtype)
    first, second = ops.box_convert(boxes, "cxcywhr", fmt).split([50, 40])
    assert_close(box_iou(first, second, fmt), ops.box_iou(first, second, fmt), rtol=0, atol=1e-5)


@each_format
@pytest.mark.parametrize("dtype", [torch.float16, torch.int32])
def test_types_that_torchvision_refuses(fmt, dtype):
    square = torch.tensor([SQUARES[fmt]], dtype=dtype)
    moved = square.clone()
    moved[:, 0 :: 2 if fmt == "xyxyxyxy" else 5] += 5
    for function in box_iou, torch.jit.script(box_iou):
        assert_close(function(square, moved.float(), fmt), torch.tensor([[1 / 3]]))


@each_format
def test_a_wrong_shape_is_refused(fmt):
    square = torch.tensor([SQUARES[fmt]])
    with pytest.raises(ValueError, match=rf"boxes2 must have shape \(N, {square.shape[1]}\), got \[1, 7\]"):
        box_iou(square, torch.ones(1, 7), fmt)


@pytest.mark.filterwarnings("error")
def test_the_result_is_a_constant():
    boxes = torch.ones(2, 5, requires_grad=True)
    assert not box_iou(boxes, boxes, "cxcywhr").requires_grad


def slopes(first, second, mode, aligned, after=lambda result: result):
    leaves = first.clone().requires_grad_(), second.clone().requires_grad_()
    result = after(geomops.rotated_iou(*leaves, mode, aligned))
    return torch.autograd.grad(result, leaves, torch.linspace(-1, 2, result.numel()).view_as(result))


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize(("mode", "columns"), [("iou", 7), ("iof", 5), ("overlap", 7), ("probiou", 5)])
def test_the_kernels_gradients_are_the_plain_formulas(rng, mode, columns, aligned):
    """float64 takes the formula."""
    first, second = (torch.from_numpy(cars(rng, count, 4, columns)) for count in (20, 20 if aligned else 9))
    expected = slopes(first.double(), second.double(), mode, aligned)
    assert_close(slopes(first, second, mode, aligned), expected, check_dtype=False, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("types", [(torch.float16,) * 2, (torch.bfloat16,) * 2, (torch.float16, torch.float32)])
@pytest.mark.parametrize("mode", ["iou", "overlap", "probiou"])
def test_gradients_of_half_types(rng, mode, types):
    sets = [torch.from_numpy(cars(rng, 20, 3)).to(dtype) for dtype in types]
    found, expected = slopes(*sets, mode, True), slopes(*(boxes.float() for boxes in sets), mode, True)
    assert tuple(each.dtype for each in found) == types
    assert_close(found, expected, check_dtype=False, rtol=0.02, atol=0.01)


def test_the_result_may_be_changed_in_place(rng):
    sets = [torch.from_numpy(cars(rng, 20, 3)) for _ in range(2)]
    assert_close(slopes(*sets, "iou", True, lambda x: x.mul_(3)), slopes(*sets, "iou", True, lambda x: x * 3))


@pytest.mark.parametrize("mode", ["iou", "probiou"])
def test_the_aligned_loss_takes_one_launch_each_way(rng, mode, monkeypatch):
    monkeypatch.setenv("GEOMOPS_BACKEND", "sim")
    with geomops.sim.profile() as profile:
        slopes(*(torch.from_numpy(cars(rng, 20, 3)) for _ in range(2)), mode, True)
    assert len(profile.launches) == 2
