"""`box_iou` of torchvision's rotated formats."""

import pytest
from torch.testing import assert_close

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
