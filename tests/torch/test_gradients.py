"""IoU's gradients."""

import pytest
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import geomops
import torch
from torch_references import bbox_overlaps, random_boxes


def gradients(function, *box_sets, order=1):
    leaves = [boxes.clone().requires_grad_() for boxes in box_sets]
    overlap = function(*leaves).flatten()
    result = torch.autograd.grad(overlap, leaves, torch.linspace(-1, 2, len(overlap)), create_graph=order == 2)
    return result if order == 1 else torch.autograd.grad(sum(each.square().sum() for each in result), leaves)


def test_known_answer():
    box = torch.tensor([[0.0, 0, 2, 2]], requires_grad=True)
    geomops.iou(box, torch.tensor([[1.0, 1, 3, 3]])).backward()
    assert_close(box.grad, torch.tensor([[2, 2, 6, 6]]) / 49)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("eps", [0, 1])
@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("mode", ["iou", "iof"])
def test_equal_to_the_plain_formula(mode, aligned, eps, order):
    # On a coarse grid many edges coincide or touch, which is where gradients have a choice.
    first, second = ((random_boxes(30, seed=seed) / 8).floor() + torch.tensor([0, 0, 1, 1]) for seed in (1, 2))
    ours = gradients(lambda a, b: geomops.torch.bbox_overlaps(a, b, mode, aligned, eps), first, second, order=order)
    expected = gradients(lambda a, b: bbox_overlaps(a, b, mode, aligned, eps), first, second, order=order)
    assert_close(ours, expected, atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("other", [lambda boxes: boxes, lambda boxes: boxes * 1.1, lambda boxes: boxes.detach() + 1])
def test_one_set_made_from_the_other(other):
    ours = gradients(lambda boxes: geomops.iou(boxes, other(boxes)), random_boxes(9))
    assert_close(ours, gradients(lambda boxes: bbox_overlaps(boxes, other(boxes)), random_boxes(9)))


def test_half_precision_areas_do_not_overflow():
    first, second = (random_boxes(5, seed=seed).mul(40).half() for seed in (1, 2))
    expected = gradients(lambda a, b: bbox_overlaps(a.float(), b.float()), first, second)
    assert_close(gradients(lambda a, b: geomops.iou(a, b).float(), first, second), expected)


def test_no_ground_truth_gives_zero_gradients():
    predicted, _ = gradients(geomops.iou, random_boxes(3), random_boxes(0))
    assert torch.equal(predicted, torch.zeros(3, 4))


def test_forward_mode_is_refused_and_not_zero():
    boxes = random_boxes(3)
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
        geomops.iou(forward_ad.make_dual(boxes, torch.ones(3, 4)), boxes + 1)


def test_under_activation_checkpointing():
    box_sets = random_boxes(5, seed=1), random_boxes(6, seed=2)
    ours = gradients(lambda a, b: checkpoint(geomops.iou, a, b, use_reentrant=False), *box_sets)
    assert_close(ours, gradients(bbox_overlaps, *box_sets))
