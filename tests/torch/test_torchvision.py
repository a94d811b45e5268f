"""The torchvision drop-ins against torchvision itself."""

import pytest
import torchvision.ops
from torch.testing import assert_close

import torch
from geomops.torch import batched_nms, box_iou, nms, register_torchvision
from torch_references import random_boxes

A, F = [0.0, 0, 10, 10], [20.0, 20, 30, 30]


def nms_class_by_class(boxes, scores, labels, threshold):
    """torchvision's batched_nms without its two accidents: shifted coordinates, and an unstable last sort."""
    members = [(labels == label).nonzero().flatten() for label in labels.unique()]
    kept = (
        torch.cat([each[torchvision.ops.nms(boxes[each], scores[each], threshold)] for each in members]).sort().values
    )
    return kept[scores[kept].sort(descending=True, stable=True).indices]


@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.7])
@pytest.mark.parametrize("name", ["nms_nanodet_coco", "nms_ultraface"])
def test_nms_on_real_detections(load_data, name, threshold):
    data = load_data(name)
    for boxes, class_scores in zip(torch.from_numpy(data["boxes"]), torch.from_numpy(data["scores"])):
        scores, labels = class_scores.max(0)
        expected = torchvision.ops.nms(boxes, scores, threshold)
        assert torch.equal(nms(boxes, scores, threshold), expected)
        assert torch.equal(nms(boxes, scores, threshold, max_output=300), expected[:300])

        if len(class_scores) > 1:
            expected = nms_class_by_class(boxes, scores, labels, threshold)
            assert torch.equal(batched_nms(boxes, scores, labels, threshold), expected)
            assert torch.equal(batched_nms(boxes, scores, labels, threshold, max_output=300), expected[:300])
        confident = [each[scores > 0.25] for each in (boxes, scores, labels)]
        assert torch.equal(batched_nms(*confident, threshold), torchvision.ops.batched_nms(*confident, threshold))


@pytest.mark.parametrize("name", ["iou_mot15_tud_stadtmitte", "iou_mot15_pets09"])
def test_box_iou_on_real_boxes_is_bit_identical(load_data, name):
    data = load_data(name)
    first, second = torch.from_numpy(data["det_boxes"]), torch.from_numpy(data.get("gt_boxes", data["det_boxes"][:500]))
    assert torch.equal(box_iou(first, second), torchvision.ops.box_iou(first, second))


@pytest.mark.parametrize("fmt", ["xyxy", "xywh", "cxcywh"])
@pytest.mark.parametrize(
    ("first", "second"),
    [((5,), (7,)), ((0,), (7,)), ((2, 5), (2, 7)), ((3, 1, 5), (2, 7)), ((5,), (2, 0)), ((0, 5), (7,))],
)
def test_box_iou_formats_batches_and_gradients(fmt, first, second):
    box_sets = random_boxes(*first, seed=1).requires_grad_(), random_boxes(*second, seed=2).requires_grad_()
    results = box_iou(*box_sets, fmt), torchvision.ops.box_iou(*box_sets, fmt)
    assert_close(*results)
    assert_close(*(torch.autograd.grad(result.square().sum(), box_sets) for result in results))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.int32, torch.int64])
def test_box_iou_returns_float32(dtype):
    boxes = torch.tensor([[0, 0, 320, 320], [0, 0, 320, 240]], dtype=dtype)
    assert_close(box_iou(boxes, boxes.float()), torchvision.ops.box_iou(boxes, boxes.float()), rtol=0, atol=0)
    assert_close(box_iou(boxes, boxes), torchvision.ops.box_iou(boxes, boxes), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("boxes", "threshold"),
    [
        ([[0, 0, 2, 2], [0, 0, 2, 1]], 0.5),
        ([[0, 0, 10, 1], [0, 0, 7, 1]], 0.7),
        ([[0, 0, 10, 1], [0, 0, 3, 1]], 0.3),  # the threshold compares as a double
        ([A, [10, 0, 20, 10], [9, 9, 11, 11]], 0),
        ([A, [0, 3, 10, 13], [0, 6, 10, 16]], 0.5),
        ([[10, 10, 0, 0], [0, 0, 10, 9]], 0.5),
        ([[5, 5, 5, 5], [5, 5, 5, 5]], 0.5),
        ([], 0.5),
    ],
)
def test_nms_at_the_edges(boxes, threshold):
    boxes = torch.tensor(boxes, dtype=torch.float32).reshape(-1, 4)
    scores = torch.full((len(boxes),), -1.0)
    assert_close(nms(boxes, scores, threshold), torchvision.ops.nms(boxes, scores, threshold))


@pytest.mark.parametrize("dtype", [torch.int64, torch.uint8, torch.bool, torch.float16, torch.float32, torch.float64])
def test_batched_nms_takes_classes_of_any_type(dtype):
    arguments = torch.tensor([A] * 4), torch.tensor([0.9, 0.8, 0.7, 0.6]), torch.tensor([0, -0.0, 1, 1]).to(dtype), 0.5
    assert batched_nms(*arguments).tolist() == torchvision.ops.batched_nms(*arguments).tolist() == [0, 2]


def test_batched_nms_of_nothing():
    nothing = torch.tensor([])
    assert_close(
        batched_nms(nothing, nothing, nothing, 0.5), torchvision.ops.batched_nms(nothing, nothing, nothing, 0.5)
    )


def test_batched_nms_never_shifts_coordinates():
    scores = torch.tensor([0.9, 0.8])
    assert batched_nms(torch.tensor([A, [-11, -11, -1, -1]]), scores, torch.tensor([0, 1]), 0.5).tolist() == [0, 1]
    large = torch.tensor([[0, 0, 1000, 1000], [0, 0, 1000, 900]], dtype=torch.float16)
    assert batched_nms(large, scores, torch.tensor([79, 79]), 0.5).tolist() == [0]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda boxes: box_iou(boxes, boxes, "xywhr"), ValueError, "rotated boxes are not supported"),
        (lambda boxes: box_iou(boxes, boxes.double()), TypeError, r"boxes2\.float\(\)"),
        (lambda boxes: box_iou(boxes[0], boxes), ValueError, "boxes1 must have shape"),
        (lambda boxes: nms(boxes, boxes[:, 0].double(), 0.5), TypeError, r"scores\.float\(\)"),
        (lambda boxes: nms(boxes, boxes[:, 0], 1.5), ValueError, "iou_threshold must be within"),
        (lambda boxes: batched_nms(boxes, boxes[:, 0], None, 0.5), TypeError, "idxs must be a tensor"),
        (lambda boxes: batched_nms(boxes, boxes[:, 0], boxes[:1, 0], 0.5), ValueError, "to match boxes"),
    ],
)
def test_what_cannot_match_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(torch.tensor([A, F]))


def test_registering_leaves_the_cpu_to_torchvision():
    register_torchvision()
    register_torchvision()
    assert torch._C._dispatch_has_kernel_for_dispatch_key("torchvision::nms", "PrivateUse1")
    boxes = torch.tensor([A, A, F], dtype=torch.float64)  # which ours would refuse
    assert torchvision.ops.nms(boxes, -boxes[:, 0], 0.5).tolist() == [0, 2]
