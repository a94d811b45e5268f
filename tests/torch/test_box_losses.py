"""The drop-ins for GIoU, DIoU, CIoU and their losses, against torchvision itself."""

import pytest
import torchvision.ops
from torch.testing import assert_close

import geomops
import torch
from support.torch_references import random_boxes

NAMES = {"giou": "generalized_box_iou", "diou": "distance_box_iou", "ciou": "complete_box_iou"}
each_measure = pytest.mark.parametrize("name", NAMES.values())
each_loss = pytest.mark.parametrize("name", [f"{name}_loss" for name in NAMES.values()])
each_function = pytest.mark.parametrize("name", [name + end for name in NAMES.values() for end in ("", "_loss")])


def both(name):
    return getattr(geomops.torch, name), getattr(torchvision.ops, name)


def on_a_grid(count, seed):
    """Many edges coincide or touch, which is where gradients have a choice. Some boxes are inverted."""
    boxes = (random_boxes(count, seed=seed) / 8).floor() + torch.tensor([0, 0, 1, 1])
    boxes[::9] = boxes[::9].roll(2, 1) + torch.tensor([0.25, 0.25, 0, 0])
    return boxes[torch.randperm(count, generator=torch.Generator().manual_seed(seed))]


def with_gradients(function, *box_sets, order=1):
    leaves = [boxes.clone().requires_grad_(boxes.is_floating_point()) for boxes in box_sets]
    result, wanted = function(*leaves), [leaf for leaf in leaves if leaf.requires_grad]
    weights = torch.linspace(-1, 2, result.numel()).view_as(result).to(result.dtype)
    found = torch.autograd.grad(result, wanted, weights, create_graph=order == 2)
    return result, found if order == 1 else torch.autograd.grad(sum(each.square().sum() for each in found), wanted)


@pytest.mark.parametrize("name", ["generalized_box_iou", "distance_box_iou", "generalized_box_iou_loss"])
def test_bit_identical(name):
    assert torch.equal(*(function(random_boxes(300, seed=1), random_boxes(300, seed=2)) for function in both(name)))


@each_function
@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("scale", [1, 1 / 640])
@pytest.mark.parametrize("make", [on_a_grid, lambda count, seed: random_boxes(count, seed=seed)])
def test_values_and_gradients(name, make, scale, order):
    count = 400 if "loss" in name else 20
    sets = make(count, 1) * scale, make(count, 2) * scale
    (ours, gradients), (theirs, expected) = (with_gradients(each, *sets, order=order) for each in both(name))
    assert_close(ours, theirs, rtol=1e-6, atol=1e-6, equal_nan=True)
    largest = max(each.nan_to_num(0, 0, 0).abs().max() for each in expected).item()
    assert_close(gradients, expected, rtol=1e-5, atol=2e-6 * largest, equal_nan=True)


@pytest.mark.parametrize("mode", NAMES)
@pytest.mark.parametrize("backend", ["cpu", "sim"])
def test_aligned_modes_of_iou_have_the_pairwise_gradients(mode, backend):
    sets, theirs = (on_a_grid(200, 1), on_a_grid(200, 2).abs() + torch.tensor([0, 0, 9, 9])), both(NAMES[mode])[1]
    ours = with_gradients(lambda a, b: geomops.iou(a, b, mode, aligned=True, backend=backend)[:, 0], *sets)
    assert_close(ours, with_gradients(lambda a, b: theirs(a[:, None], b[:, None]).flatten(), *sets))


@pytest.mark.parametrize(
    "name", [name for name in NAMES.values() if "general" not in name] + [f"{name}_loss" for name in NAMES.values()]
)
def test_eps_goes_where_torchvisions_does(name):
    sets = random_boxes(30, seed=1) / 30, random_boxes(30, seed=2) / 30
    assert_close(*(with_gradients(lambda a, b, f=function: f(a, b, eps=0.1), *sets) for function in both(name)))


@each_function
@pytest.mark.parametrize(
    "types",
    [
        (torch.float64, torch.float64),
        (torch.float64, torch.float32),
        (torch.bfloat16, torch.float32),
        (torch.float32, torch.int64),
    ],
)
def test_types(name, types):
    sets = [(random_boxes(30, seed=seed) * 3).floor().to(dtype) for seed, dtype in enumerate(types)]
    ours, theirs = both(name)
    real = torch.promote_types(*types)
    # torchvision's losses cannot mix float32 with float64.
    assert_close(with_gradients(ours, *sets), with_gradients(lambda a, b: theirs(a.to(real), b.to(real)), *sets))


@each_loss
def test_float64_far_from_the_origin(name):
    sets = [random_boxes(30, seed=seed).double() + 5e9 for seed in (1, 2)]
    assert_close(*(with_gradients(function, *sets) for function in both(name)))


@each_loss
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize(("first", "second"), [((), ()), ((0,), (0,)), ((2, 5), (2, 5)), ((2, 5), (5,)), ((5,), ())])
def test_shapes_and_reductions(name, first, second, reduction):
    sets = random_boxes(*first, seed=1), random_boxes(*second, seed=2)
    assert_close(*(with_gradients(lambda a, b, f=function: f(a, b, reduction), *sets) for function in both(name)))


@each_measure
def test_batches(name):
    assert_close(*(function(random_boxes(2, 1, 5), random_boxes(3, 7, seed=1)) for function in both(name)))


def test_a_training_step_is_one_launch_each_way(monkeypatch):
    monkeypatch.setenv("GEOMOPS_BACKEND", "sim")
    sets = [random_boxes(50, seed=seed).requires_grad_() for seed in (1, 2)]
    for function in geomops.torch.complete_box_iou_loss, lambda a, b: geomops.iou(a, b, aligned=True):
        with geomops.sim.profile() as profile:
            function(*sets).mean().backward()
        assert len(profile.launches) == 2


@pytest.mark.parametrize(("dtype", "order"), [(torch.float32, 1), (torch.float64, 1), (torch.float32, 2)])
def test_a_box_without_height_has_a_gradient(dtype, order):
    """torchvision's is NaN, from the slope of w / h."""
    flat, truth = torch.tensor([[[1, 5, 3, 5]], [[0, 0, 4, 3]]], dtype=dtype)
    ours, theirs = both("complete_box_iou_loss")
    (gradient, _) = with_gradients(ours, flat, truth, order=order)[1]
    # Apart from the truth, so that gaining a height gains it no overlap.
    taller = flat.double() + torch.tensor([0, 0, 0, 1e-7])
    expected = with_gradients(theirs, taller, truth.double(), order=order)[1][0]
    assert_close(gradient, expected.to(dtype), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    "transform",
    [
        torch.jit.script,
        torch.func.jacrev,
        torch.vmap,
        lambda function: lambda a, b: torch.autograd.functional.jacobian(function, (a, b), vectorize=True),
    ],
    ids=["script", "jacrev", "vmap", "vectorized_jacobian"],
)
@each_function
def test_transforms(name, transform):
    sets = random_boxes(2, 3, seed=1), random_boxes(2, 3, seed=2)
    ours, theirs = both(name)
    if transform is torch.vmap:  # torchvision's losses cannot be mapped
        assert_close(transform(ours)(*sets), theirs(*sets))
    else:
        assert_close(transform(ours)(*sets), transform(theirs)(*sets))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((torch.ones(2, 4), torch.ones(2, 4), "average"), "Invalid reduction 'average'"),
        ((torch.ones(2, 4), torch.ones(2, 5)), "boxes2 must have shape"),
        ((torch.ones(2, 4), torch.ones(3, 4)), "broadcast"),
        ((torch.ones(2, 4), torch.ones(2, 4), "sum", -1), "eps must be"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        geomops.torch.complete_box_iou_loss(*arguments)
