"""No float result is silently a constant. test_gradients.py and test_box_losses.py have those of upright boxes."""

import numpy as np
import pytest
from torch.testing import assert_close

import geomops
import torch
from geomops._tools.cases.rotated.scenes import cars
from rotated import reference
from support.sampling import each_sample, parts
from support.tensor_samples import assert_same_tensors, on


def leaf(values, dtype=torch.float32):
    return torch.as_tensor(values, dtype=dtype).clone().requires_grad_()


@each_sample(where=lambda sample: "out" not in sample.call.keywords)
@pytest.mark.parametrize("n", [0, 20])
def test_every_float_result_has_a_gradient_and_its_usual_value(make, n):
    sample = on("cpu", make(n)).converted(lambda each: each.requires_grad_(each.is_floating_point()), torch.Tensor)
    results = parts(sample())
    assert [result.requires_grad for result in results] == [result.is_floating_point() for result in results]
    assert_same_tensors(results, on("cpu", make(n))())


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("form", ["one", "dense", "stacked"])
@pytest.mark.parametrize("compiled", [False, True])
def test_a_chamfer_loss_has_cdists_gradients(rng, form, squared, compiled):
    points, centers = leaf(rng.random((2, 30, 3))), leaf(rng.random((2, 11, 3)))

    def ours(points, centers):
        if form == "dense":
            return geomops.nearest_neighbors(points, centers, 3, squared=squared)[0]
        if form == "one":
            return torch.stack(
                [geomops.nearest_neighbors(*pair, 3, squared=squared)[0] for pair in zip(points, centers)]
            )
        stacks = points.flatten(0, 1), centers.flatten(0, 1)
        return geomops.nearest_neighbors(*stacks, 3, [30, 0, 30], [11, 0, 11], squared=squared)[0].view(2, 11, 3)

    expected = torch.cdist(centers.double(), points.double()).topk(3, largest=False).values ** (1 + squared)
    actual = (torch.compile(ours, backend="aot_eager") if compiled else ours)(points, centers)
    weights = torch.from_numpy(rng.random((2, 11, 3)))
    assert_close(*(torch.autograd.grad((each * weights).sum(), (points, centers)) for each in (actual, expected)))
    torch.compiler.reset()


@pytest.mark.parametrize("squared", [False, True])
def test_a_distance_of_zero_or_infinity_has_no_slope(squared):
    points, centers = leaf([[3, 4, 0], [0, 0, 0], [np.nan, 0, np.inf]]), leaf([[0, 0, 0], [np.nan, 0, 0]])
    distances, _ = geomops.nearest_neighbors(points, centers, 4, squared=squared)
    distances.sum().backward()
    slope = torch.tensor([6.0, 8, 0]) if squared else torch.tensor([0.6, 0.8, 0])
    assert_close(points.grad, torch.stack([slope, slope * 0, slope * 0]))
    assert_close(centers.grad, torch.stack([-slope, slope * 0]))


def test_distances_far_from_the_origin_and_under_torch_func():
    north = torch.tensor([[0, 5_403_000.1, 0]], dtype=torch.float64)
    slope = torch.func.grad(lambda point: geomops.nearest_neighbors(point, north, 1)[0].sum())
    assert_close(slope(north + torch.tensor([0.03, 0.04, 0])).float(), torch.tensor([[0.6, 0.8, 0]]))


@pytest.mark.parametrize("per_class", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_detections_pass_gradients_to_what_was_kept(per_class, dtype):
    rows = [[5, 5, 10, 10], [5, 5, 10, 9], [np.inf, 50, 4, 4]]
    boxes = leaf([[[row] * 2 for row in rows] if per_class else rows], dtype)
    scores = leaf([[[0.1, 0.2, 0.7], [0.8, 0.9, 0.1]]], dtype)
    options = {"score_threshold": 0.3, "iou_threshold": 0.5, "max_output": 4, "center_point_box": 1}
    found = geomops.multiclass_nms(boxes, scores, **options)
    assert found.indices.tolist() == [[1, 2, -1, -1]] and found.boxes[0, 1, 0] == np.inf
    (found.boxes[:, [0, 2]] * torch.tensor([1, 2, 4, 8])).sum().add(3 * found.scores.sum()).backward()
    slopes = boxes.grad[0, :, 1] if per_class else boxes.grad[0]
    assert slopes.tolist() == [[0] * 4, [5, 10, 1.5, 3], [0] * 4] and boxes.grad.sum() == 19.5
    assert scores.grad.tolist() == [[[0, 0, 3], [0, 3, 0]]]


def test_known_slopes_of_rotated_iou():
    box = leaf([[1, 0, 4, 2, 0]])
    geomops.rotated_iou(box, torch.tensor([[0.0, 0, 4, 2, 0]])).backward()
    assert box.grad[0, 0].item() == pytest.approx(-0.32)  # of (4 - x) / (4 + x)
    box = leaf([[1, 2, 3, 8, 0.5]])
    geomops.rotated_iou(box, torch.tensor([[1.0, 2, 8, 3, 1]])).backward()
    assert_close(box.grad, torch.tensor([[0, 0, 0.0576, -0.0216, -0.1888]]), rtol=0, atol=1e-4)


@pytest.mark.parametrize("mode", ["iou", "iof", "overlap"])
@pytest.mark.parametrize("columns", [5, 7])
@pytest.mark.parametrize("turn", [None, 0, np.pi / 2])
def test_slopes_of_rotated_iou_are_shapelys(rng, mode, columns, turn):
    first = cars(rng, 40, columns=columns).astype(float)
    second = first + rng.uniform(-0.5, 0.5, first.shape)
    second[:5, :2] += 20
    if turn is not None:  # parallel sides
        second[:, -1] = first[:, -1] + turn
    sets = leaf(first), leaf(second)
    geomops.rotated_iou(*sets, mode, aligned=True).sum().backward()
    for which, column in np.ndindex(2, columns):
        step = np.eye(2)[which, :, None, None] * np.eye(columns)[column] * 1e-5
        above, below = (reference.aligned(*(np.stack([first, second]) + sign * step), mode) for sign in (1, -1))
        np.testing.assert_allclose(sets[which].grad[:, column], (above - below) / 2e-5, rtol=1e-3, atol=1e-3)


def test_slopes_of_rotated_iou_are_finite_for_any_boxes():
    boxes = leaf([[0, 0, 4, 2, 0.3], [0, 0, 4, 2, 0], [4, 0, 4, 2, 0], [0, 0, 0, 2, 0], [np.nan, 0, 4, 2, np.inf]])
    geomops.rotated_iou(boxes, boxes).sum().backward()
    assert boxes.grad.abs().max() < 10 and boxes.grad[:3].any() and not boxes.grad[3:].any()
