"""The torchvision drop-ins against torchvision itself."""

import itertools
import math

import pytest
import torchvision.ops
from torch.testing import assert_close

import torch
from geomops.torch import batched_nms, box_iou, nms
from support.torch_references import random_boxes

A, F = [0.0, 0, 10, 10], [20.0, 20, 30, 30]
B, SCORES = torch.tensor([A, [0, 0, 10, 8], F]), torch.tensor([0.9, 0.8, 0.7])
TYPES = torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int16, torch.int32, torch.int64
# Two-metre boxes in degrees of longitude and latitude. Their IoU is a third.
DEGREES = torch.tensor([[0, 0, 2e-5, 2e-5], [1e-5, 0, 3e-5, 2e-5]], dtype=torch.float64)
DEGREES += torch.tensor([139.7, 35.6] * 2, dtype=torch.float64)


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
    [
        *[((5,), (7,)), ((0,), (7,)), ((2, 5), (2, 7)), ((3, 1, 5), (2, 7)), ((5,), (2, 0)), ((0, 5), (7,))],
        *[((2, 3, 5), (7,)), ((5,), (3, 1, 7)), ((4, 1, 5), (3, 7)), ((9, 0), (9, 2)), ((9, 30), (9, 20))],
    ],
)
def test_box_iou_formats_batches_and_gradients(fmt, first, second):
    box_sets = random_boxes(*first, seed=1).requires_grad_(), random_boxes(*second, seed=2).requires_grad_()
    results = box_iou(*box_sets, fmt), torchvision.ops.box_iou(*box_sets, fmt)
    assert_close(*results)
    assert_close(*(torch.autograd.grad(result.square().sum(), box_sets) for result in results))


@pytest.mark.parametrize("fmt", ["xyxy", "xywh", "cxcywh"])
def test_box_iou_of_every_pair_of_types(fmt):
    boxes = torch.tensor([[0, 0, 320, 320], [0, 0, 320, 240], [6, 6, 18, 22]])
    for first, second in itertools.product(TYPES, repeat=2):
        sets = boxes.to(first), boxes[1:].to(second)
        assert_close(box_iou(*sets, fmt), torchvision.ops.box_iou(*sets, fmt), rtol=0, atol=0)


@pytest.mark.parametrize("boxes", [random_boxes(40).double() / 3, random_boxes(3, 40).double() / 3, DEGREES])
def test_box_iou_of_float64_is_bit_identical(boxes):
    assert torch.equal(box_iou(boxes, boxes.flip(0)), torchvision.ops.box_iou(boxes, boxes.flip(0)))


@pytest.mark.parametrize(("scale", "origin"), [(40, 0), (40, -1400), (1000, 0), (1000, 2**30)])
def test_box_iou_of_integers_is_rounded_once(scale, origin):
    boxes = (random_boxes(60) * scale).int() + origin
    assert torch.equal(box_iou(boxes, boxes), torchvision.ops.box_iou(boxes.double(), boxes.double()).float())


def test_box_iou_of_float64_on_a_device_is_refused_where_rounding_spoils_it(monkeypatch):
    monkeypatch.setenv("GEOMOPS_BACKEND", "sim")
    assert_close(box_iou(B.double(), B), torchvision.ops.box_iou(B.double(), B))
    with pytest.raises(ValueError, match="Subtract a common origin"):
        box_iou(DEGREES, DEGREES)


def test_nms_of_every_pair_of_types():
    for boxes, scores in itertools.product(TYPES, repeat=2):
        arguments = B.to(boxes), (SCORES * 10).to(scores)
        assert nms(*arguments, 0.5).tolist() == batched_nms(*arguments, torch.zeros(3), 0.5).tolist() == [0, 2]


def test_nms_of_float64_loses_nothing():
    close = torch.tensor([1 - 2e-9, 1 - 1e-9], dtype=torch.float64)
    for arguments in (B[:2].double(), close, 0.5), (DEGREES, close, 0.45), (DEGREES, close, 0.33):
        assert_close(nms(*arguments), torchvision.ops.nms(*arguments))


@pytest.mark.parametrize("origin", [0, 2**40])
@pytest.mark.parametrize("tenths", range(1, 10))
def test_nms_of_float64_keeps_a_pair_on_the_threshold(tenths, origin):
    boxes = torch.tensor([[0, 0, 10, 1], [0, 0, tenths, 1]], dtype=torch.float64) + origin
    arguments = boxes, SCORES[:2].double(), tenths / 10
    assert nms(*arguments).tolist() == torchvision.ops.nms(*arguments).tolist() == [0, 1]


@pytest.mark.parametrize("threshold", [1.01, math.inf, math.nan, -1, -1e-9, -math.inf, torch.tensor(2.0)])
def test_nms_takes_any_threshold(threshold):
    odd = torch.tensor([[5, 5, 5, 5], [7, 1, 7, 9], [0, math.nan, 1, 1], [9, 9, 0, 0]])
    boxes, labels = torch.cat([B, B, odd]), torch.arange(10) % 2
    for seed in range(12):
        scores = torch.rand(10, generator=torch.Generator().manual_seed(seed))
        assert_close(nms(boxes, scores, threshold), torchvision.ops.nms(boxes, scores, threshold))
        assert_close(
            batched_nms(boxes, scores, labels, threshold), nms_class_by_class(boxes, scores, labels, threshold)
        )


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


def test_batched_nms_takes_fractional_classes():
    assert batched_nms(torch.tensor([A] * 3), SCORES, torch.tensor([0.5, 1.5, 0.5]), 0.5).tolist() == [0, 1]


@pytest.mark.parametrize("nothing", [torch.tensor([]), torch.empty(0, 4).double(), torch.empty(0, 5).long()])
@pytest.mark.parametrize("others", [(None, None, None), (SCORES, SCORES, 7)])
def test_no_boxes_go_with_anything(nothing, others):
    expected = torchvision.ops.batched_nms(nothing, *others)
    assert_close(batched_nms(nothing, *others), expected)
    assert_close(nms(nothing, *others[1:]), expected)


def test_batched_nms_never_shifts_coordinates():
    scores = torch.tensor([0.9, 0.8])
    assert batched_nms(torch.tensor([A, [-11, -11, -1, -1]]), scores, torch.tensor([0, 1]), 0.5).tolist() == [0, 1]
    large = torch.tensor([[0, 0, 1000, 1000], [0, 0, 1000, 900]], dtype=torch.float16)
    assert batched_nms(large, scores, torch.tensor([79, 79]), 0.5).tolist() == [0]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda boxes: box_iou(boxes, boxes, "yxyx"), ValueError, "fmt must be"),
        (lambda boxes: box_iou(boxes, boxes[:, :3], "xywh"), ValueError, "boxes2 must have shape"),
        (lambda boxes: box_iou(boxes.double(), boxes.bool()), TypeError, "must hold real numbers"),
        (lambda boxes: box_iou(boxes[0], boxes), ValueError, "boxes1 must have shape"),
        (lambda boxes: nms(boxes, boxes[:, 0], None), TypeError, "iou_threshold must be a real number"),
        (lambda boxes: batched_nms(boxes, boxes[:, 0], None, 0.5), TypeError, "idxs must be a tensor"),
        (lambda boxes: batched_nms(boxes, boxes[:, 0], boxes[:1, 0], 0.5), ValueError, "to match boxes"),
    ],
)
def test_what_cannot_match_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(torch.tensor([A, F]))
