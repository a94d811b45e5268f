"""mmcv's functions of rotated boxes in a plane after `register_mmcv`, against its own wrappers over shapely."""

import numpy as np
import pytest
from mmcv.ops import batched_nms, box_iou_rotated, diff_iou_rotated_2d, diff_iou_rotated_3d, nms_bev, nms_rotated
from torch.testing import assert_close

import torch
from geomops._tools.cases.rotated.scenes import cars
from ports.porting import assert_as_upstream
from rotated import reference

BOXES = torch.from_numpy(cars(np.random.default_rng(1), 50))
SCORES = torch.randperm(50, generator=torch.Generator().manual_seed(0)) / 50
CLASSES = torch.arange(50) % 3
each_direction = pytest.mark.parametrize("clockwise", [True, False])


@each_direction
@pytest.mark.parametrize("mode", ["iou", "iof"])
@pytest.mark.parametrize(("rows", "aligned"), [(0, False), (20, False), (25, True)])
def test_box_iou_rotated(rows, aligned, mode, clockwise):
    assert_as_upstream(box_iou_rotated, BOXES[:rows], BOXES[25:], mode, aligned, clockwise=clockwise, atol=1e-5)


@pytest.mark.parametrize("second", [torch.bfloat16, torch.float64, torch.uint8])
@pytest.mark.parametrize("first", [torch.float16, torch.float32, torch.float64, torch.int32])
def test_overlaps_have_the_first_sets_type(first, second):
    sets = torch.tensor([[5, 5, 4, 2, 1]], dtype=first), torch.tensor([[5, 5, 2, 2, 1]], dtype=second)
    expected = torch.tensor([[0.5]], dtype=first if first.is_floating_point else None)
    assert_close(box_iou_rotated(*sets, "iof", clockwise=False), expected, rtol=0, atol=1e-6)


@each_direction
@pytest.mark.parametrize(("threshold", "labels"), [(-0.5, None), (0, None), (0.3, None), (1.5, None), (0.3, CLASSES)])
def test_nms_rotated(threshold, labels, clockwise):
    boxes = BOXES.clone()
    assert_as_upstream(nms_rotated, boxes, SCORES, threshold, labels, clockwise)
    assert torch.equal(boxes, BOXES)


@pytest.mark.parametrize("threshold", [0.5, -0.5])
@pytest.mark.parametrize("dtype", [torch.int64, torch.float32])
def test_nms_rotated_heeds_labels(dtype, threshold):
    boxes, labels = BOXES[:1].expand(3, 5), torch.tensor([0, 1, 1], dtype=dtype)
    assert nms_rotated(boxes, torch.tensor([0.9, 0.7, 0.8]), threshold, labels)[1].tolist() == [0, 2]


def test_overlaps_are_constants_as_in_mmcv():
    assert not box_iou_rotated(BOXES.clone().requires_grad_(), BOXES).requires_grad


def test_nms_rotated_of_nothing():
    assert_as_upstream(nms_rotated, BOXES[:0], SCORES[:0], 0.3, launches=0)
    rows, keep = batched_nms(BOXES[:0], SCORES[:0], CLASSES[:0], {"type": "nms_rotated", "iou_threshold": 0.3})
    assert (rows.shape, keep.shape) == ((0, 6), (0,))


@pytest.mark.parametrize(
    ("options", "agnostic"),
    [({}, False), ({}, True), ({"clockwise": False}, False), ({"split_thr": 50, "max_num": 7}, False)],
)
@pytest.mark.parametrize("classes", [CLASSES, CLASSES / 2], ids=["integers", "floats"])
def test_batched_nms(classes, options, agnostic):
    config = {"type": "nms_rotated", "iou_threshold": 0.2, **options}
    [(_, arguments)] = assert_as_upstream(batched_nms, BOXES, SCORES, classes * 2, config, agnostic)
    assert arguments[4] == options.get("max_num")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_older_name_reaches_ours():
    corners = torch.cat([BOXES[:, :2], BOXES[:, :2] + BOXES[:, 2:4], BOXES[:, 4:]], dim=1)
    assert_as_upstream(nms_bev, corners, SCORES, 0.3, 40, 10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: box_iou_rotated(BOXES, BOXES, "overlap"), "mode must be"),
        (lambda: box_iou_rotated(torch.ones(2, 7), torch.ones(2, 7)), r"bboxes1 must have shape \(n, 5\)"),
        (lambda: box_iou_rotated(BOXES, BOXES[1:], aligned=True), "when aligned"),
        (lambda: nms_rotated(torch.ones(2, 7), SCORES[:2], 0.5), r"dets must have shape \(n, 5\)"),
        (lambda: nms_rotated(BOXES, SCORES, float("nan")), "iou_threshold must be"),
    ],
)
def test_what_cannot_match_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_diff_iou_rotated_of_a_pair_that_mmcv_gets_wrong():
    box = torch.tensor([[[1, 2, 3, 8, 0.5]]], requires_grad=True)
    iou = diff_iou_rotated_2d(box, torch.tensor([[[1.0, 2, 8, 3, 1]]]))
    iou.backward()
    assert_close(iou, torch.tensor([[0.271707]]))
    assert_close(box.grad, torch.tensor([[[0, 0, 0.0576, -0.0216, -0.1888]]]), rtol=0, atol=1e-4)


@pytest.mark.parametrize(("function", "columns"), [(diff_iou_rotated_2d, 5), (diff_iou_rotated_3d, 7)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_diff_iou_rotated(rng, function, columns, dtype):
    sets = cars(rng, 12, 2, columns), cars(rng, 12, 2, columns)
    first, second = (torch.from_numpy(boxes).to(dtype).view(3, 4, columns) for boxes in sets)
    assert_close(
        function(first, second), torch.tensor(reference.aligned(*sets), dtype=dtype).view(3, 4), rtol=0, atol=2e-6
    )
    assert function(first[:, :0], second[:, :0]).shape == (3, 0)
