"""OpenPCDet's functions after `register_pcdet`, against plain loops.

OpenPCDet is not on PyPI. GEOMOPS_TEST_PCDET names a checkout. Without one, a skeleton stands in for it, with the
modules, names and imports of its `pcdet.ops`.
"""

import importlib
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from torch.testing import assert_close

import geomops
import torch
from farthest_point_sample.reference import pointnet_sample
from geomops._tools.cases.points_in_boxes.scenes import scene
from geomops._tools.cases.rotated.scenes import cars
from geomops.torch._compat import _features
from nearest_neighbors.reference import nearest_neighbors
from points_in_boxes.reference import first_of, holds
from ports import kitti, plain
from ports.porting import Watch, assert_same_arguments, with_gradients
from rotated import reference as rotated
from stack_ball_query.reference import stack_ball_query
from support import torch_references
from support.torch_references import random_points

CHECKOUT = os.environ.get("GEOMOPS_TEST_PCDET")
POINTNET = "ball_query grouping_operation three_nn three_interpolate farthest_point_sample=furthest_point_sample"
SKELETON = {  # a module's short name: its path, its compiled module and its names
    "overlaps": (
        "iou3d_nms.iou3d_nms_utils",
        "iou3d_nms_cuda",
        "boxes_bev_iou_cpu boxes_iou_bev boxes_iou3d_gpu boxes_aligned_iou3d_gpu paired_boxes_iou3d_gpu"
        " nms_gpu nms_normal_gpu",
    ),
    "dense": ("pointnet2.pointnet2_batch.pointnet2_utils", "pointnet2_batch_cuda", f"{POINTNET} gather_operation"),
    "stacked": (
        "pointnet2.pointnet2_stack.pointnet2_utils",
        "pointnet2_stack_cuda",
        f"{POINTNET} stack_farthest_point_sample QueryAndGroup.forward",
    ),
    "windows": ("pointnet2.pointnet2_stack.voxel_query_utils", "pointnet2_stack_cuda", "voxel_query"),
    "searches": (
        "roiaware_pool3d.roiaware_pool3d_utils",
        "roiaware_pool3d_cuda",
        "points_in_boxes_cpu points_in_boxes_gpu RoIAwarePool3dFunction.apply",
    ),
    "pooling": ("roipoint_pool3d.roipoint_pool3d_utils", "roipoint_pool3d_cuda", "RoIPointPool3dFunction.apply"),
    "bev": ("bev_pool.__init__", "bev_pool_ext", ""),
    "groups": ("ingroup_inds.ingroup_inds_op", "ingroup_inds_cuda", ""),
}

BOXES = cars(np.random.default_rng(0), 50, columns=7)
SCORES = np.random.default_rng(1).random(50, np.float32)
XYZ, CENTERS = random_points(2, 40, seed=1), random_points(2, 15, seed=2)
ROWS, CENTER_ROWS = XYZ.flatten(0, 1), CENTERS.flatten(0, 1)
COUNTS, CENTER_COUNTS, STARTS = torch.tensor([[30, 2, 0, 48], [10, 3, 0, 17], [0, 30, 32, 32]], dtype=torch.int32)


def skeleton(folder):
    for module, extension, names in SKELETON.values():
        lines = [f"from . import {extension}"]
        for owner, _, name in (name.rpartition(".") for name in names.split()):
            lines.append(f"class {owner}: " * bool(owner) + f"{name} = lambda *_, **__: {extension}.forward()")
        path = folder.joinpath("pcdet", "ops", *module.split(".")).with_suffix(".py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines))
    (folder / "pcdet/__init__.py").write_text("from .version import __version__")
    (encoders := folder / "pcdet/models/backbones_3d/vfe").mkdir(parents=True)
    (encoders / "dynamic_pillar_vfe.py").write_text("import spconv.pytorch")
    (folder / "setup.py").write_text("version = '0.6.0+%s' % commit")
    return folder


@pytest.fixture(scope="module")
def pcdet(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(CHECKOUT or skeleton(tmp_path_factory.mktemp("skeleton")))
        geomops.torch.register_pcdet()
        geomops.torch.register_pcdet()
        yield SimpleNamespace(**{name: importlib.import_module(f"pcdet.ops.{SKELETON[name][0]}") for name in SKELETON})
    for name in [name for name in sys.modules if name.split(".")[0] == "pcdet"]:
        del sys.modules[name]


def as_tensors(value):
    if isinstance(value, tuple):
        return tuple(map(as_tensors, value))
    return torch.from_numpy(value) if isinstance(value, np.ndarray) else value


def assert_gives(expected, function, *arguments, atol=0, **keywords):
    """Arrays stand for tensors. Nothing may wait for the device but our own operators, whose calls are returned."""
    __tracebackhide__ = True
    arguments = as_tensors(arguments)
    with Watch() as watch:
        result = with_gradients(function, *arguments, **keywords)
    assert_close(result, as_tensors(expected), rtol=0, atol=atol)
    assert not watch.waits
    return watch.ours


def test_what_we_lack_is_named(pcdet):
    with pytest.raises(NotImplementedError, match=r"bev_pool_ext\.bev_pool_forward was called"):
        sys.modules["pcdet.ops.bev_pool.bev_pool_ext"].bev_pool_forward()
    with pytest.raises(NotImplementedError, match=r"roiaware_pool3d_cuda\.\w+ was called"):
        pcdet.searches.points_in_boxes_gpu(XYZ.to("meta"), torch.ones(2, 1, 7, device="meta"))


def test_a_checkout_needs_no_version_file(pcdet):
    assert sys.modules["pcdet"].__version__.startswith("0.6.0")


@pytest.mark.skipif(not CHECKOUT, reason="GEOMOPS_TEST_PCDET names no checkout")
def test_ours_take_the_originals_arguments(pcdet):
    assert_same_arguments("pcdet", at_least=24)


@pytest.mark.parametrize("rows", [0, 20])
def test_overlaps(pcdet, rows):
    ops, first, second, partners = pcdet.overlaps, BOXES[:rows], BOXES[20:], BOXES[20 : 20 + rows]
    from_above = np.float32(rotated.pairwise(first[:, plain.FROM_ABOVE], second[:, plain.FROM_ABOVE]))
    paired = np.float32(rotated.aligned(first, partners))
    assert_gives(from_above, ops.boxes_iou_bev, first, second, atol=1e-5)
    assert_gives(from_above, ops.boxes_bev_iou_cpu, first, second, atol=1e-5)
    assert_gives(np.float32(rotated.pairwise(first, second)), ops.boxes_iou3d_gpu, first, second, atol=1e-5)
    assert_gives(paired, ops.paired_boxes_iou3d_gpu, first, partners, atol=1e-5)
    assert_gives(paired[:, None], ops.boxes_aligned_iou3d_gpu, first, partners, atol=1e-5)
    # The data augmentation passes arrays, and tests for exactly 0.
    overlap = ops.boxes_bev_iou_cpu(np.float64(first)[::-1], second)[::-1]
    assert type(overlap) is np.ndarray and np.array_equal(overlap == 0, from_above == 0)


def test_the_compiled_function_that_transfusion_calls(pcdet):
    first, second, areas = BOXES[:20], BOXES[20:], torch.full((20, 30), torch.nan)
    expected = np.float32(rotated.pairwise(first[:, plain.FROM_ABOVE], second[:, plain.FROM_ABOVE], "overlap"))
    assert_gives(None, pcdet.overlaps.iou3d_nms_cuda.boxes_overlap_bev_gpu, first, second, areas)
    assert_close(areas.numpy(), expected, rtol=0, atol=1e-5)
    with pytest.raises(ValueError, match=r"ans_overlap must have shape \(1, 30\)"):
        pcdet.overlaps.iou3d_nms_cuda.boxes_overlap_bev_gpu(*as_tensors((first[:1], second)), areas)


@pytest.mark.parametrize("pre_maxsize", [None, 0, 20, 99])
def test_nms(pcdet, pre_maxsize):
    best = np.argsort(-SCORES)[:pre_maxsize]
    kept = best[rotated.nms(BOXES[best], SCORES[best], 0.2)]
    assert_gives((kept, None), pcdet.overlaps.nms_gpu, BOXES, SCORES, 0.2, pre_maxsize, post_max_size=3)
    kept = rotated.nms(BOXES * (np.arange(7) < 6), SCORES, 0.2)
    assert_gives((kept, None), pcdet.overlaps.nms_normal_gpu, BOXES, SCORES, thresh=0.2, pre_maxsize=pre_maxsize)


@pytest.mark.parametrize("name", ["nms_gpu", "nms_normal_gpu"])
def test_nms_stops_at_the_configurations_limit(pcdet, name):
    nms = getattr(pcdet.overlaps, name)
    kept, _ = nms(*as_tensors((BOXES, SCORES)), 0.2)
    [(_, arguments)] = assert_gives((kept[:5], None), nms, BOXES, SCORES, 0.2, NMS_TYPE=name, NMS_POST_MAXSIZE=5)
    assert arguments[4] == 5 < len(kept)


def test_points_in_boxes(pcdet, rng):
    points, boxes = scene(rng, 2, 2000, 20)
    assert_gives(first_of(holds(points, boxes, 1e-5)), pcdet.searches.points_in_boxes_gpu, points, boxes)
    flags = np.int32(holds(points, boxes, 1e-2)[0].T)
    assert (flags != holds(points, boxes, 1e-5)[0].T).any()
    assert_gives(flags, pcdet.searches.points_in_boxes_cpu, points[0], boxes[0])
    assert_close(pcdet.searches.points_in_boxes_cpu(points[0], np.float64(boxes[0])), flags)
    on_a_side = torch.tensor([[[1.0, 0, 0]]]), torch.tensor([[[0.0, 0, 0, 2, 2, 2, 0]]])
    assert pcdet.searches.points_in_boxes_gpu(*on_a_side).item() == 0


@pytest.mark.parametrize("extra", [0.5, [0.25, 1, 0]])
def test_roipoint_pool3d(pcdet, rng, extra):
    points, boxes = scene(rng, 2, 40, 20)
    larger = boxes.copy()
    larger[..., 3:6] += extra
    expected = plain.pool(*as_tensors((points, points * 2)), holds(points, larger, 1e-5), 3)
    assert 0 < expected[1].sum() < 40
    assert_gives(expected, pcdet.pooling.RoIPointPool3dFunction.apply, points, points * 2, boxes, extra, 3)


@pytest.mark.parametrize("how", ["max", "avg"])
def test_roiaware_pool3d(pcdet, rng, how):
    points, boxes = scene(rng, 1, 400, 9)
    features = torch.from_numpy(rng.random((400, 2), np.float32)).requires_grad_()
    arguments = boxes[0], points[0], features
    expected = with_gradients(plain.pool_by_box, *arguments, holds(points, boxes, 1e-5)[0], (2, 2, 2), 3, how)
    result = with_gradients(pcdet.searches.RoIAwarePool3dFunction.apply, *as_tensors(arguments), 2, 3, how)
    assert expected[0].any()
    assert_close(result, expected)


def test_the_dynamic_encoders_need_no_torch_scatter(pcdet):
    encoders = importlib.import_module("pcdet.models.backbones_3d.vfe.dynamic_pillar_vfe")
    values, index = torch.tensor([[1.0, -4], [5, 6], [3, -2]]), torch.tensor([1, 0, 1])
    assert encoders.torch_scatter.scatter_mean(values, index, dim=0).tolist() == [[5, 6], [2, -3]]
    assert encoders.torch_scatter.scatter_max(values, index, dim=0)[0].tolist() == [[5, 6], [3, -2]]
    assert "torch_scatter" not in sys.modules


def test_sampling(pcdet):
    for ops in pcdet.dense, pcdet.stacked:
        assert_gives(pointnet_sample(XYZ.numpy(), 9), ops.furthest_point_sample, XYZ, 9)
        assert ops.furthest_point_sample(torch.ones(1, 3, 3), 3).tolist() == [[0, 0, 0]]
    assert pcdet.stacked.stack_farthest_point_sample(torch.ones(3, 3), torch.tensor([3]), 2).tolist() == [0, 0]


@pytest.mark.parametrize("npoint", [4, [5, 3, 0, 7], torch.tensor([5, 3, 0, 7], dtype=torch.int32)], ids=str)
def test_stacked_sampling(pcdet, npoint):
    clouds = zip(ROWS.split(COUNTS.tolist()), np.broadcast_to(npoint, 4), STARTS.tolist())
    rows = [pointnet_sample(cloud.numpy(), count).clip(0) + start for cloud, count, start in clouds]
    assert_gives(np.concatenate(rows), pcdet.stacked.stack_farthest_point_sample, ROWS, COUNTS, npoint)


def test_ball_queries(pcdet):
    clouds = ROWS.numpy().T, CENTER_ROWS.numpy()
    dense = stack_ball_query(*clouds, [40, 40], [15, 15], 0.2, 3)
    assert_gives(dense.clip(0).reshape(2, 15, 3), pcdet.dense.ball_query, 0.2, 3, XYZ, CENTERS)
    rows = stack_ball_query(*clouds, COUNTS.tolist(), CENTER_COUNTS.tolist(), 0.2, 3)
    assert -1 in rows and -1 in dense
    expected = rows.clip(0), rows[:, 0] < 0
    assert_gives(expected, pcdet.stacked.ball_query, 0.2, 3, ROWS, COUNTS, CENTER_ROWS, CENTER_COUNTS)


def test_query_and_group(pcdet):
    layer, arguments = (
        pcdet.stacked.QueryAndGroup(*[0, 0] * bool(CHECKOUT)),
        (ROWS, COUNTS, CENTER_ROWS, CENTER_COUNTS, ROWS * 2),
    )
    layer.radius, layer.nsample, layer.use_xyz = 0.3, 4, True
    assert_gives(torch_references.query_and_group(0.3, 4, True, *arguments), layer.forward, *arguments)


@pytest.mark.parametrize(
    ("reach", "radius", "samples"), [((1, 2, 0), 0.4, 3), ((0, 0, 0), 9, 2), ((4, 4, 4), 0.25, 40)]
)
def test_voxel_query(pcdet, rng, reach, radius, samples, monkeypatch):
    monkeypatch.setattr(_features, "_PART_ELEMENTS", 2000)
    grid = np.full(2 * 3 * 5 * 6, -1, np.int32)
    grid[rng.permutation(len(grid))[:80]] = range(80)
    grid, cells = grid.reshape(2, 3, 5, 6), rng.integers([0, -2, -2, -2], [2, 5, 7, 8], (30, 4), np.int32)
    xyz, centers = (ROWS.numpy() * 4).round() / 4, (CENTER_ROWS.numpy() * 4).round() / 4  # so some lie at the radius
    expected, empty = np.zeros((30, samples), np.int32), np.ones(30, bool)
    for index, ((cloud, *middle), center) in enumerate(zip(cells, centers)):
        window = grid[cloud][tuple(slice(max(at - by, 0), max(at + by + 1, 0)) for at, by in zip(middle, reach))]
        if hits := [row for row in window.flat if row >= 0 and ((xyz[row] - center) ** 2).sum() <= radius**2]:
            expected[index], empty[index] = (hits + hits[:1] * samples)[:samples], False
    assert 0 < empty.sum() < 30
    assert_gives((expected, empty), pcdet.windows.voxel_query, reach, radius, samples, xyz, centers, cells, grid)


@pytest.mark.parametrize("module", ["kitti.kitti_object_eval_python.rotate_iou", "once.once_eval.iou_utils"])
@pytest.mark.parametrize(("criterion", "mode"), [(-1, "iou"), (0, "iof"), (1, "iof"), (2, "overlap")])
@pytest.mark.parametrize("rows", [0, 20])
def test_the_evaluations_overlaps(pcdet, module, criterion, mode, rows):
    first, second = BOXES[:rows, plain.FROM_ABOVE], BOXES[20:, plain.FROM_ABOVE]
    expected = rotated.pairwise(second, first, mode).T if criterion == 1 else rotated.pairwise(first, second, mode)
    function = importlib.import_module(f"pcdet.datasets.{module}").rotate_iou_gpu_eval
    result = function(first * [1, 1, 1, 1, -1], second * np.float32([1, 1, 1, 1, -1]), criterion)
    assert_close(result, np.float32(expected), rtol=0, atol=1e-5)


@pytest.mark.skipif(not CHECKOUT, reason="GEOMOPS_TEST_PCDET names no checkout")
def test_kittis_average_precision(pcdet):
    with kitti.interpreted():
        evaluation = importlib.import_module("pcdet.datasets.kitti.kitti_object_eval_python.eval")
    found = evaluation.get_official_eval_result(*kitti.annotations(), ["Car"])[1]
    assert {kind: found[f"Car_{kind}/moderate_R40"] for kind in ("bev", "3d")} == pytest.approx(kitti.EXPECTED)


def test_three_nn(pcdet):
    squares, indices = nearest_neighbors(XYZ.numpy(), CENTERS.numpy(), 3)
    assert_gives((torch.from_numpy(squares).sqrt(), indices), pcdet.dense.three_nn, CENTERS, XYZ)
    squares, indices = nearest_neighbors(ROWS.numpy(), CENTER_ROWS.numpy(), 3, COUNTS.tolist(), CENTER_COUNTS.tolist())
    rows = indices.clip(0) + STARTS.repeat_interleave(CENTER_COUNTS).numpy()[:, None]
    assert_gives(
        (torch.from_numpy(squares).sqrt(), rows), pcdet.stacked.three_nn, CENTER_ROWS, CENTER_COUNTS, ROWS, COUNTS
    )


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_reading_by_index_with_gradients(pcdet, dtype):
    def by_cloud(read):
        return lambda *arguments: torch.stack([read(*cloud) for cloud in zip(*arguments)])

    features, table = XYZ.mT.requires_grad_(), ROWS.clone().requires_grad_()
    indices, rows = (CENTERS * 40).to(dtype), (CENTER_ROWS * COUNTS.repeat_interleave(CENTER_COUNTS)[:, None]).to(dtype)
    columns, weighted = by_cloud(lambda cloud, at: cloud[:, at]), by_cloud(lambda x, *by: plain.interpolate(x.T, *by).T)
    for ours, loop, *arguments in (
        (pcdet.dense.gather_operation, columns, features, indices[..., 0]),
        (pcdet.dense.grouping_operation, columns, features, indices),
        (pcdet.dense.three_interpolate, weighted, features, indices, CENTERS),
        (pcdet.stacked.grouping_operation, plain.group_stacked, table, COUNTS, rows, CENTER_COUNTS),
        (pcdet.stacked.three_interpolate, plain.interpolate, table, rows + 30, CENTER_ROWS),
    ):
        assert_gives(with_gradients(loop, *arguments), ours, *arguments, atol=1e-6)  # the loops add in another order


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
@pytest.mark.parametrize("stray", [-1, 4, "min", "max"])
def test_stacked_interpolation_refuses_an_index_outside_the_clouds(pcdet, stray, dtype):
    """The other readers are mmcv's too, and are tested there."""
    stray = getattr(torch.iinfo(dtype), stray) if isinstance(stray, str) else stray
    with pytest.raises(ValueError, match=f"indices must be from 0 to 3, got {stray}"):
        pcdet.stacked.three_interpolate(torch.ones(4, 1), torch.tensor([[1, stray, 2]], dtype=dtype), torch.ones(1, 3))


def test_the_neighbours_in_an_empty_last_cloud_can_be_read(pcdet):
    distances, rows = pcdet.stacked.three_nn(ROWS[:2], torch.tensor([1, 1]), ROWS[:5], torch.tensor([5, 0]))
    assert pcdet.stacked.three_interpolate(ROWS[:5], rows, 1 / (distances + 1))[1].tolist() == [0, 0, 0]


def test_an_area_is_never_float16(pcdet):
    boxes, areas = torch.tensor([[500, 500, 0, 300, 300, 1, 0.3]]).half(), torch.zeros(1, 1)
    pcdet.overlaps.iou3d_nms_cuda.boxes_overlap_bev_gpu(boxes, boxes, areas)
    assert areas.item() == pytest.approx(90_000)
    with pytest.raises(TypeError, match="ans_overlap must be float32 or float64"):
        pcdet.overlaps.iou3d_nms_cuda.boxes_overlap_bev_gpu(boxes, boxes, areas.half())


def test_float64_arrays_are_not_rounded(pcdet):
    """At this northing, float32 has steps of half a metre."""
    boxes = np.array([[5e5, 5_400_000.2, 0, 1, 1, 1, 0], [5e5, 5_400_000.3, 0, 1, 1, 1, 0]])
    points = np.array([[5e5, 5_400_000.75, 0], [5e5, 5_399_999.72, 0]])
    assert_close(pcdet.overlaps.boxes_bev_iou_cpu(boxes[:1], boxes[1:]), np.float32([[0.9 / 1.1]]))
    assert pcdet.searches.points_in_boxes_cpu(points, boxes).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ops: ops.overlaps.nms_gpu(torch.ones(3, 9), torch.ones(3), 0.5), r"boxes must have shape \(n, 7\)"),
        (lambda ops: ops.overlaps.nms_gpu(torch.ones(3, 7), torch.ones(2), 0.5, 1), "scores must have shape"),
        (lambda ops: ops.searches.points_in_boxes_cpu(XYZ, BOXES), r"points must have shape \(N, 3\)"),
        (lambda ops: ops.pooling.RoIPointPool3dFunction.apply(XYZ, XYZ, torch.ones(2, 1, 7), [1, 1]), "or three"),
        (lambda ops: ops.dense.ball_query(1, 2, XYZ, CENTER_ROWS), r"new_xyz must have shape \(2, M, 3\)"),
        (lambda ops: ops.stacked.stack_farthest_point_sample(ROWS, COUNTS, [1, 2]), "each of the 4 clouds"),
        (lambda ops: ops.stacked.stack_farthest_point_sample(ROWS, COUNTS, [1, 2, -1, 1]), "npoint must be"),
        (lambda ops: ops.stacked.three_nn(CENTER_ROWS, COUNTS, ROWS, COUNTS), "must sum to 30"),
    ],
)
def test_what_cannot_match_is_refused(pcdet, call, message):
    with pytest.raises(ValueError, match=message):
        call(pcdet)
