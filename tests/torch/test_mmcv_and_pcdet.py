"""The mmcv and OpenPCDet drop-ins. tests/ports compares them with the real mmcv."""

import pytest
from torch.testing import assert_close

import torch
from geomops.torch import QueryAndGroup, ball_query, bbox_overlaps
from support import torch_references as upstream
from support.torch_references import random_boxes, random_points


def counts(*values):
    return torch.tensor(values, dtype=torch.int32)


@pytest.mark.parametrize("north", [0, 5_403_000.123])
def test_points_in_float64(north):
    xyz = torch.tensor([[0, 5, 0], [0, 0.9, 0], [0, -1.1, 0], [0, 0, 0]], dtype=torch.float64)
    xyz[:, 1] += north
    assert ball_query(0, 1, 3, xyz[None], xyz[None, 3:]).tolist() == [[[1, 3, 1]]]
    assert ball_query(0, 1, 3, xyz, xyz[3:], counts(4), counts(1)).tolist() == [[1, 3, 1]]
    groups, _ = QueryAndGroup(1, 2)(xyz, counts(4), xyz[3:], counts(1))
    assert_close(groups, torch.tensor([[[0, 0], [0.9, 0], [0, 0]]], dtype=torch.float64))


def test_ball_query_takes_any_radius_and_no_samples():
    xyz = torch.tensor([[5, 0, 0], [0.5, 0, 0], [0, 0, 0]])
    stacked = xyz, xyz[2:], counts(3), counts(1)
    assert ball_query(-2, -1, 2, *stacked).tolist() == [[1, 2]]
    assert ball_query(-1, 0, 2, *stacked).tolist() == [[-1, 0]]
    assert ball_query(0, 1, 0, *stacked).shape == (1, 0)
    for radii in (-1, 0), (-2, 1):  # the dense form always takes a point on the centre
        assert ball_query(*radii, 2, xyz[None], xyz[None, 2:]).tolist() == [[[2, 2]]]


def test_iof_divides_by_the_first_box():
    assert bbox_overlaps(torch.tensor([[0.0, 0, 10, 10]]), torch.tensor([[0.0, 0, 5, 10]]), "iof").item() == 0.5


@pytest.mark.parametrize("mode", ["iou", "iof"])
@pytest.mark.parametrize("nothing", [torch.tensor([]), torch.empty(0, 4), torch.empty(0, 5)])
def test_bbox_overlaps_of_nothing(nothing, mode):
    assert bbox_overlaps(nothing, random_boxes(2), mode).shape == (0, 2)
    assert bbox_overlaps(random_boxes(2), nothing, mode).shape == (2, 0)
    assert bbox_overlaps(nothing, nothing, mode, aligned=True).shape == (0,)


def test_stacked_balls_can_be_hollow():
    """mmcv's stacked form forgets `min_radius`."""
    xyz = torch.tensor([[0.2, 0, 0], [0.7, 0, 0], [0, 0, 0]])
    assert ball_query(0.5, 1, 3, xyz, torch.zeros(1, 3), counts(3), counts(1)).tolist() == [[1, 2, 1]]


def test_ball_query_has_two_rules_for_an_empty_ball():
    xyz, centers = random_points(3, 40, seed=1), random_points(3, 15, seed=2)
    balls = [upstream.ball(xyz[batch], center, 0.2, 3) for batch in range(3) for center in centers[batch]]
    assert None in balls

    dense = ball_query(0, 0.2, 3, xyz, centers)
    assert_close(dense, counts(*(hits or [0, 0, 0] for hits in balls)).view(3, 15, 3))
    stacked = ball_query(0, 0.2, 3, xyz.view(-1, 3), centers.view(-1, 3), counts(40, 40, 40), counts(15, 15, 15))
    assert_close(stacked, counts(*(hits or [-1, 0, 0] for hits in balls)))


@pytest.mark.parametrize("min_radius", [0.5, -0.5])
def test_dense_balls_can_be_hollow(min_radius):
    xyz = torch.tensor([[[0.2, 0, 0], [0.7, 0, 0], [0, 0, 0]]])
    assert ball_query(min_radius, 1, 3, xyz, torch.zeros(1, 1, 3)).tolist() == [[[1, 2, 1]]]


@pytest.mark.parametrize(("batches", "points", "centers"), [(0, 4, 2), (2, 0, 2), (2, 4, 0)])
def test_dense_ball_query_of_nothing(batches, points, centers):
    indices = ball_query(0, 1, 3, random_points(batches, points), random_points(batches, centers))
    assert_close(indices, torch.zeros(batches, centers, 3, dtype=torch.int32))


@pytest.mark.parametrize(("use_xyz", "with_features"), [(True, True), (True, False), (False, True)])
def test_query_and_group_with_gradients(use_xyz, with_features):
    xyz, centers = random_points(70, seed=1).requires_grad_(), random_points(25, seed=2).requires_grad_()
    features = random_boxes(70).requires_grad_() if with_features else None
    arguments = xyz, counts(30, 0, 5, 35, 0), centers, counts(10, 2, 0, 11, 2), features
    results = QueryAndGroup(0.25, 4, use_xyz)(*arguments), upstream.query_and_group(0.25, 4, use_xyz, *arguments)
    assert_close(*results, rtol=0, atol=0, check_stride=True)

    leaves = [xyz, centers] * use_xyz + [features] * with_features
    weights = torch.linspace(-1, 2, results[0][0].numel()).view_as(results[0][0])
    assert_close(*(torch.autograd.grad(groups, leaves, weights) for groups, _ in results))


def test_query_and_group_without_points():
    groups, indices = QueryAndGroup(1, 2)(torch.empty(0, 3), counts(0), random_points(4), counts(4), torch.empty(0, 5))
    assert_close((groups, indices), (torch.zeros(4, 8, 2), torch.zeros(4, 2, dtype=torch.int32)))


BOXES, CLOUD, ALL = random_boxes(2), random_points(4), counts(4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bbox_overlaps(BOXES, BOXES, "giou"), "mode must be"),
        (lambda: bbox_overlaps(BOXES, BOXES, offset=2), "offset must be 0 or 1"),
        (lambda: bbox_overlaps(BOXES[:, :3], BOXES, "iof"), "bboxes1 must have shape"),
        (lambda: ball_query(1, 1, 2, CLOUD, CLOUD, ALL, ALL), "min_radius must be below"),
        (lambda: ball_query(0, 1, 2, CLOUD, CLOUD, ALL), "without both counts"),
        (lambda: ball_query(0, 1, 2, CLOUD.T, CLOUD, ALL, ALL), r"xyz must have shape \(N, 3\)"),
        (lambda: QueryAndGroup(1, 2)(CLOUD, ALL, CLOUD, ALL - 1), "must sum to 4"),
        (lambda: QueryAndGroup(1, 2)(CLOUD, ALL, CLOUD, ALL, BOXES), "features must have shape"),
        (lambda: QueryAndGroup(1, 2, use_xyz=False)(CLOUD, ALL, CLOUD, ALL), "features must be given"),
    ],
)
def test_what_cannot_match_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
