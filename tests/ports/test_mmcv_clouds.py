"""mmcv's functions of point clouds after `register_mmcv`, against its own wrappers."""

import numpy as np
import pytest
from mmcv.ops import (
    PointsSampler,
    QueryAndGroup,
    furthest_point_sample,
    furthest_point_sample_with_dist,
    gather_points,
    grouping_operation,
    knn,
    three_interpolate,
    three_nn,
)
from scipy.spatial import KDTree
from torch.testing import assert_close

import torch
from geomops.torch._compat import _features
from ports.porting import assert_as_upstream
from support.torch_references import random_points

XYZ, CENTERS = random_points(2, 40, seed=1), random_points(2, 15, seed=2)
FEATURES = torch.cat([XYZ, XYZ**2], dim=2).mT.contiguous().requires_grad_()
INDICES = (CENTERS * 40).int()
STACKED_FEATURES, STACKED_INDICES = FEATURES.detach().mT.flatten(0, 1).requires_grad_(), INDICES.flatten(0, 1) // 2
COUNTS = torch.tensor([20, 0, 35, 25], dtype=torch.int32), torch.tensor([12, 0, 0, 18], dtype=torch.int32)
each_index_type = pytest.mark.parametrize("dtype", [torch.int32, torch.int64])


@pytest.mark.parametrize("samples", [0, 9, 50])
def test_furthest_point_sample(samples):
    assert_as_upstream(furthest_point_sample, XYZ, samples)


def test_sampling_repeats_as_upstream_does_but_has_no_cap():
    xyz = torch.tensor([[[x * 1e6, 0, 0] for x in (0, 4, 1, 4, 1, 9)]])
    assert furthest_point_sample(xyz, 6).tolist() == [[0, 5, 1, 2, 0, 0]]


def test_the_sampler_module():
    assert_as_upstream(PointsSampler([5, 7], ["D-FPS"] * 2, [20, -1]), XYZ, None, launches=2)


@pytest.mark.parametrize("sources", [0, 2, 40])
def test_three_nn(sources):
    assert_as_upstream(three_nn, CENTERS, XYZ[:, :sources])


@pytest.mark.parametrize("k", [1, 5, 45])
def test_knn(k):
    assert_as_upstream(knn, k, XYZ)
    assert_as_upstream(knn, k, XYZ.mT, CENTERS.mT, True)


@pytest.mark.parametrize("far", [2e5, 2.0**23])
def test_neighbours_are_found_at_any_distance(far):
    """mmcv's `knn` reaches only 100,000."""
    xyz, center = torch.tensor([[[0.0, 0, 0], [9, 0, 0], [-9, 0, 0]]]), torch.tensor([[[far, 0, 0]]])
    assert knn(1, xyz, center).tolist() == [[[1]]]
    assert [each.flatten().tolist() for each in three_nn(center, xyz)] == [[far - 9, far, far + 9], [1, 0, 2]]


def test_distances_are_constants_as_in_mmcv():
    assert not three_nn(CENTERS.clone().requires_grad_(), XYZ.clone().requires_grad_())[0].requires_grad


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_searches_take_views_and_any_mix_of_types(dtype):
    xyz = XYZ.to(dtype).mT.contiguous().mT.requires_grad_()
    plain = xyz.detach().float().contiguous()
    assert_close(furthest_point_sample(xyz, 9), furthest_point_sample(plain, 9))
    assert_close(knn(4, xyz, CENTERS), knn(4, plain, CENTERS))
    distances, indices = three_nn(plain, CENTERS)
    assert_close(three_nn(xyz, CENTERS), (distances.to(dtype), indices))


@each_index_type
def test_reading_by_index_with_gradients(dtype):
    assert_as_upstream(gather_points, FEATURES, INDICES[..., 0].contiguous().to(dtype), launches=0)
    assert_as_upstream(grouping_operation, FEATURES, INDICES.to(dtype), launches=0)
    assert_as_upstream(grouping_operation, STACKED_FEATURES, STACKED_INDICES.to(dtype), *COUNTS, launches=0)
    assert_as_upstream(three_interpolate, FEATURES, INDICES.to(dtype), CENTERS, launches=0)


@pytest.mark.parametrize("radius", [0.3, None])
def test_query_and_group(radius):
    xyz, centers = XYZ.clone().requires_grad_(), CENTERS.clone().requires_grad_()
    assert_as_upstream(QueryAndGroup(radius, 4, normalize_xyz=bool(radius)), xyz, centers, FEATURES)


each_stray = pytest.mark.parametrize("stray", [-1, -2, 2, 3, 4, "min", "max"])


def with_stray(stray, dtype):
    stray = getattr(torch.iinfo(dtype), stray) if isinstance(stray, str) else stray
    return torch.tensor([[stray, 1], [1, stray]], dtype=dtype)


@each_index_type
@each_stray
def test_an_index_outside_its_cloud_is_refused(stray, dtype):
    """tests/torch_npu has what it reads on a device."""
    features, indices = torch.ones(2, 1, 2), with_stray(stray, dtype)
    for read, *arguments in (
        (gather_points, indices),
        (grouping_operation, indices[:, None]),
        (three_interpolate, indices[..., None].expand(2, 2, 3), torch.ones(2, 2, 3)),
    ):
        with pytest.raises(ValueError, match=f"indices must be from 0 to 1, got {indices[0, 0]}"):
            read(features, *arguments)


def test_it_is_refused_in_a_compiled_graph_too():
    with pytest.raises(RuntimeError, match="indices are out of range"):
        torch.compile(gather_points, backend="aot_eager")(torch.ones(2, 1, 2), with_stray(2, torch.int32))


@each_index_type
@each_stray
def test_stacked_grouping_reads_it_as_zero(stray, dtype):
    table = torch.tensor([float("nan"), 2, float("inf"), 4], requires_grad=True)
    result = grouping_operation(table.view(4, 1), with_stray(stray, dtype), torch.tensor([2, 2]), torch.tensor([1, 1]))
    result.sum().backward()
    assert (result.flatten().tolist(), table.grad.tolist()) == ([0, 2, 4, 0], [0, 1, 0, 1])


@pytest.mark.parametrize(
    ("clouds", "channels", "points", "centers"), [(0, 2, 4, 5), (2, 0, 4, 5), (2, 2, 0, 5), (2, 2, 4, 0)]
)
def test_reading_nothing(clouds, channels, points, centers):
    features, indices = torch.zeros(clouds, channels, points), torch.zeros(clouds, centers, 3, dtype=torch.int32)
    assert_close(grouping_operation(features, indices), torch.zeros(clouds, channels, centers, 3))
    assert_close(three_interpolate(features, indices, indices + 1.0), torch.zeros(clouds, channels, centers))


def test_interpolation_keeps_the_features_type_and_the_weights_get_no_gradient():
    result = three_interpolate(FEATURES.detach().half(), INDICES, CENTERS.clone().requires_grad_())
    assert (result.dtype, result.requires_grad) == (torch.float16, False)


def test_a_layer_compiles_as_one_graph():
    def layer(xyz, features):
        centers = gather_points(xyz.mT, furthest_point_sample(xyz, 8)).mT
        distances, indices = three_nn(xyz, centers)
        return three_interpolate(grouping_operation(features, knn(4, xyz, centers).mT).amax(3), indices, distances)

    assert_close(torch.compile(layer, fullgraph=True, backend="eager")(XYZ, FEATURES), layer(XYZ, FEATURES))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: furthest_point_sample(XYZ[0], 2), ValueError, r"xyz must have shape \(B, N, 3\), got \(40, 3\)"),
        (lambda: three_nn(CENTERS, XYZ[:1]), ValueError, r"source must have shape \(2, N, 3\)"),
        (lambda: knn(2, XYZ, CENTERS, True), ValueError, r"center_xyz must have shape \(2, 40, M\)"),
        (lambda: knn(0, FEATURES), ValueError, "k must be"),
        (lambda: furthest_point_sample_with_dist(XYZ, 2), ValueError, r"points_dist must have shape \(B, N, N\)"),
        (lambda: knn(0, XYZ), ValueError, "k must be"),
        (lambda: gather_points(FEATURES, INDICES), ValueError, r"indices must have shape \(2, M\)"),
        (lambda: gather_points(FEATURES, [[0], [0]]), TypeError, "indices must be a tensor"),
        (lambda: grouping_operation(FEATURES, CENTERS), TypeError, "indices must hold integers"),
        (lambda: grouping_operation(STACKED_FEATURES[1:], STACKED_INDICES, *COUNTS), ValueError, "must sum to 79"),
        (lambda: three_interpolate(FEATURES, INDICES, XYZ), ValueError, r"weight must have shape \(2, 15, 3\)"),
    ],
)
def test_what_cannot_match_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("origin", [0, 1000])
@pytest.mark.parametrize("columns", [2, 9, 64])
def test_knn_of_features(columns, origin, monkeypatch):
    """Far from the origin, a matrix product loses close neighbours. mmcv's kernel steps by 3 whatever the width."""
    monkeypatch.setattr(_features, "_PART_ELEMENTS", 500)
    points = torch.rand(2, 40, columns, generator=torch.Generator().manual_seed(0)) + origin
    expected = np.stack([KDTree(cloud).query(cloud[:15], 45)[1].T % 40 for cloud in points.numpy()])
    assert_close(knn(45, points, points[:, :15]), torch.from_numpy(expected).int())
    assert_close(knn(5, points.mT, None, True)[..., :15], torch.from_numpy(expected[:, :5]).int())
    distances, indices = zip(*(KDTree(cloud[:2]).query(cloud, 3) for cloud in points.numpy()))
    expected = torch.from_numpy(np.float32(distances)), torch.from_numpy(np.int32(indices) % 2)
    assert_close(three_nn(points, points[:, :2]), expected)


@pytest.mark.parametrize("samples", [0, 1, 9, 50])
@pytest.mark.parametrize("scale", [1, 1e12])
def test_sampling_by_given_distances(samples, scale):
    """mmcv caps them at 1e10."""
    distances = (XYZ[:, :, None] - XYZ[:, None]).square().sum(3) * scale
    assert_close(furthest_point_sample_with_dist(distances, samples), furthest_point_sample(XYZ, samples))


def test_sampling_by_features_passes_over_a_point_that_is_not_a_number():
    features = torch.tensor([[[0, 1, torch.nan, 9, 4]]])
    assert PointsSampler([4], ["F-FPS"])(torch.zeros(1, 5, 3), features).tolist() == [[0, 3, 4, 1]]
