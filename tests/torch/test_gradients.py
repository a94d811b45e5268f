"""IoU's gradients."""

import pytest
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import geomops
import torch
from support.torch_references import bbox_overlaps, random_boxes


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


@pytest.mark.parametrize("function", [geomops.iou, geomops.torch.box_iou, geomops.torch.bbox_overlaps])
def test_float64_far_from_the_origin(function):
    origin = torch.tensor([139.7, 35.6] * 2, dtype=torch.float64)
    box_sets = [random_boxes(5, seed=seed).double() * 1e-6 + origin for seed in (1, 2)]
    assert_close(function(*box_sets).float(), bbox_overlaps(*box_sets).float())
    assert_close(gradients(function, *box_sets), gradients(bbox_overlaps, *box_sets))


def test_float32_boxes_against_large_integers():
    predicted, truth = torch.tensor([[0.0, 0, 64, 64]]) + 2**27, torch.tensor([[3, 3, 69, 69]]) + 2**27
    expected = gradients(lambda boxes: bbox_overlaps(boxes.double(), truth.double()), predicted)
    assert_close(gradients(lambda boxes: geomops.iou(boxes, truth), predicted), expected)


def test_drop_ins_pass_gradcheck():
    box_sets = [random_boxes(3, seed=seed).double().requires_grad_() for seed in (1, 2)]
    assert torch.autograd.gradcheck(geomops.torch.box_iou, box_sets, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(geomops.torch.box_iou, box_sets)


def test_forward_mode():
    boxes = random_boxes(3)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(boxes, random_boxes(3, seed=1))
        assert_close(*(forward_ad.unpack_dual(each(dual, boxes + 1)) for each in (geomops.iou, bbox_overlaps)))


@pytest.mark.parametrize("function", [geomops.iou, geomops.torch.box_iou, torch.jit.script(geomops.torch.box_iou)])
@pytest.mark.parametrize(
    "transform",
    [
        lambda loss: torch.func.grad_and_value(loss, argnums=(0, 1)),
        torch.func.jacrev,
        torch.func.hessian,
        lambda loss: lambda a, b: torch.vmap(torch.func.grad(loss), (0, None))(a[:, None], b),
        lambda loss: torch.func.grad(lambda a, b: torch.vmap(loss, (None, 0))(a, b[:, None]).sum()),
    ],
    ids=["grad", "jacrev", "hessian", "vmap_of_grad", "grad_of_vmap"],
)
def test_torch_func(transform, function):
    box_sets = random_boxes(5, seed=1), random_boxes(6, seed=2)
    ours = transform(lambda a, b: function(a, b).square().sum())
    assert_close(ours(*box_sets), transform(lambda a, b: bbox_overlaps(a, b).square().sum())(*box_sets))


def test_under_activation_checkpointing():
    box_sets = random_boxes(5, seed=1), random_boxes(6, seed=2)
    ours = gradients(lambda a, b: checkpoint(geomops.iou, a, b, use_reentrant=False), *box_sets)
    assert_close(ours, gradients(bbox_overlaps, *box_sets))
