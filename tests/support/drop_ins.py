"""A call of every function that stands in for one of mmcv, mmdetection, mmdetection3d or OpenPCDet."""

import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from torch.utils._pytree import tree_leaves, tree_map_only

import torch
from geomops.torch import QueryAndGroup
from geomops.torch._compat import _gathering, _regions, _rotated, _searching, mmdet, mmdet3d, pcdet
from geomops.torch._compat.mmcv import (
    attention,
    boxes,
    clouds,
    convolutions,
    losses,
    normalization,
    pooling,
    quadrilaterals,
    regions,
    soft,
    solids,
    sparse,
    voxels,
)
from geomops.torch._compat.pcdet import scatter, stacked
from geomops.torch._compat.pcdet import solids as pcdet_solids
from geomops.torch._compat.spconv.supplied.spconv import pytorch as supplied


class Case(NamedTuple):
    function: Callable
    arguments: tuple
    waits: int = 0
    """As the manual lists them."""
    gradient: bool = False
    """Whether a result has one, which is where the original's has."""
    on_host: tuple = ()
    """The arguments that upstream keeps on the host."""

    def on(self, device, gradients=True):
        """With copies of its tensors. The floats among them want a gradient."""

        def moved(index, argument):
            def move(tensor):
                copy = tensor.clone() if index in self.on_host else tensor.to(device, copy=True)
                return copy.requires_grad_(gradients and self.function not in FILLING and copy.is_floating_point())

            return tree_map_only(torch.Tensor, move, argument)

        return self._replace(arguments=tuple(moved(*each) for each in enumerate(self.arguments)))

    def forward(self, function=None):
        """The tensors that it returns, or fills."""
        result = (function or self.function)(*self.arguments)
        return _tensors(self.arguments if result is None else result)

    def backward(self, results):
        if not (outputs := [result for result in results if result.requires_grad]):
            return []
        leaves = [tensor for tensor in _tensors(self.arguments) if tensor.requires_grad]
        found = torch.autograd.grad(outputs, leaves, [each.detach().cos() for each in outputs], allow_unused=True)
        return _tensors(found)


FILLING = voxels.dynamic_voxelize_forward, voxels.hard_voxelize_forward, pcdet_solids.boxes_overlap_bev_gpu


class RoIAlign:
    """The settings of mmcv's layers."""

    __module__ = "mmcv.ops.roi_align"
    output_size, sampling_ratio, aligned, clockwise, pool_mode = (2, 2), 0, True, True, "avg"

    def __init__(self, spatial_scale):
        self.spatial_scale = spatial_scale


EXTRACTOR = SimpleNamespace(
    roi_layers=[RoIAlign(1.0), RoIAlign(0.5)], map_roi_levels=lambda rois, _: (rois[:, 3] > 6).long()
)


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _through_spconv(features, cells, weight):
    layer = supplied.SparseConv3d(4, 2, 3, 2, 1, bias=False)
    del layer.weight
    layer.weight = weight
    return supplied.SparseMaxPool3d(2)(layer(supplied.SparseConvTensor(features, cells, [3, 4, 5], 2))).dense()


def cases(n=23):
    """By name. The sizes of the tensors follow n."""
    generator = torch.Generator().manual_seed(n)

    def floats(*shape):
        return torch.rand(shape, generator=generator)

    def integers(below, *shape):
        return torch.randint(below, shape, generator=generator, dtype=torch.int32)

    def zeros(*shape):
        return torch.zeros(shape, dtype=torch.int32)

    corners = torch.cat([floats(n, 2) * 4, floats(n, 2) * 4 + 4], 1)
    cubes, cars = torch.cat([floats(n, 3), floats(n, 3) + 1], 1), floats(n, 7) + 0.2
    turned, scores, labels = floats(n, 5) + 0.2, floats(n), integers(3, n).long()
    xyz, centers, features, indices = floats(2, n, 3), floats(2, 5, 3), floats(2, 4, n), integers(n, 2, 5, 3)
    rows, center_rows, table = floats(2 * n, 3), floats(10, 3), floats(2 * n, 4)
    counts, center_counts = (torch.tensor(each, dtype=torch.int32) for each in ([n - 2, n + 2], [6, 4]))
    maps, weight, offset, mask = floats(2, 8, 5, n), floats(4, 8, 3, 3), floats(2, 18, 5, n), floats(2, 9, 5, n)
    rois, levels = torch.cat([labels[:, None] % 2, corners], 1), torch.tensor([[2, n], [1, 3]])
    turned_rois = torch.cat([rois, scores[:, None]], 1)
    attended = floats(2, 2 * n + 3, 2, 3), levels, floats(2, 5, 2, 2, 3, 2), floats(2, 5, 2, 2, 3)
    grid = torch.tensor([0.25, 0.25, 0.5]), torch.tensor([0.0, 0, 0, 0.75, 1, 1])
    voxels_out = torch.zeros(9, 2, 4), zeros(9, 3), zeros(9), torch.tensor(0)
    cells = torch.cartesian_prod(*map(torch.arange, (2, 3, 4, 5))).int()[torch.randperm(120, generator=generator)[:n]]
    pairs = torch.stack([torch.randperm(2 * n, generator=generator).int() - 9 for _ in range(3)]).clamp(min=-1)
    sparse_layers = sparse.indice_conv, sparse.indice_inverse_conv, sparse.indice_subm_conv
    overlaps = (
        solids.boxes_iou3d,
        solids.boxes_overlap_bev,
        pcdet_solids.boxes_aligned_iou3d_gpu,
        pcdet_solids.boxes_bev_iou_cpu,
        pcdet_solids.boxes_iou3d_gpu,
        pcdet_solids.boxes_iou_bev,
        pcdet_solids.paired_boxes_iou3d_gpu,
    )
    selections = solids.nms3d, solids.nms3d_normal, pcdet_solids.nms_gpu, pcdet_solids.nms_normal_gpu
    searches = solids.points_in_boxes_all, solids.points_in_boxes_part, pcdet_solids.points_in_boxes_gpu
    listed = [
        Case(boxes.nms, (corners, scores, 0.4), 1, True),
        Case(boxes.nms, (corners, scores, 0.4, 1, 0.3, 5), 1, True),
        Case(boxes.batched_nms, (corners, scores, labels, {"iou_threshold": 0.4}), 1, True),
        Case(boxes.batched_nms, (corners, scores, labels, {"type": "soft_nms"}), 1),
        Case(boxes.nms_rotated, (turned, scores, 0.3, labels, False), 1, True),
        Case(boxes.bbox_overlaps, (corners, corners[:5], "iof"), 0, True),
        Case(boxes.box_iou_rotated, (turned, turned[:5], "iof")),
        Case(quadrilaterals.nms_quadri, (floats(n, 8), scores, 0.1, labels), 1, True),
        Case(soft.soft_nms, (corners, scores), 1),
        Case(soft.nms_match, (torch.cat([corners, scores[:, None]], 1), 0.4), 1),
        Case(mmdet.bbox_overlaps, (corners, corners[:5])),
        Case(mmdet.bbox_overlaps, (corners, corners.flip(0), "giou", True), 0, True),
        Case(mmdet.diou_loss, (corners, corners.flip(0), scores), 0, True),
        Case(mmdet.ciou_loss, (corners, corners + floats(n, 4), scores, "mean", 3), 0, True),
        Case(_rotated.diff_iou_rotated_2d, (turned[None], floats(1, n, 5) + 0.2), 0, True),
        Case(_rotated.diff_iou_rotated_3d, (cars[None], floats(1, n, 7) + 0.2), 0, True),
        Case(mmdet3d.aligned_3d_nms, (cubes, scores, labels, 0.25), 1),
        *(Case(function, (cars, cars.flip(0))) for function in overlaps),
        Case(pcdet_solids.boxes_overlap_bev_gpu, (cars, cars[:5], torch.zeros(n, 5))),
        *(Case(function, (cars, scores, 0.3), 1) for function in selections),
        Case(pcdet_solids.nms_gpu, (cars, scores, 0.3, 9), 1),
        *(Case(function, (xyz, floats(2, 5, 7) + 0.2)) for function in searches),
        Case(pcdet_solids.points_in_boxes_cpu, (rows, cars)),
        Case(solids.roipoint_pool3d, (xyz, floats(2, n, 4), floats(2, 5, 7), 4), 0, True),
        Case(pcdet_solids.roipoint_pool3d, (xyz, floats(2, n, 4), floats(2, 5, 7), 0.2, 4), 0, True),
        Case(_searching.sample, (xyz, 6)),
        Case(stacked.stack_farthest_point_sample, (rows, counts, [3, 5])),
        Case(clouds.furthest_point_sample_with_dist, (torch.cdist(xyz, xyz), 6)),
        Case(_searching.three_nearest, (centers, xyz)),
        Case(clouds.three_nn, (floats(2, 5, 4), floats(2, n, 4))),
        Case(stacked.three_nn, (center_rows, center_counts, rows, counts)),
        Case(clouds.knn, (4, xyz, centers)),
        Case(clouds.knn, (4, features, None, True)),
        Case(clouds.ball_query, (0, 0.4, 3, xyz, centers)),
        Case(clouds.ball_query, (0, 0.4, 3, rows, center_rows, counts, center_counts)),
        Case(pcdet._dense_ball_query, (0.4, 3, xyz, centers)),
        Case(stacked.ball_query, (0.4, 3, rows, counts, center_rows, center_counts)),
        Case(
            stacked.voxel_query, ((1, 1, 2), 0.5, 3, rows, center_rows, integers(2, 10, 4), integers(n, 2, 3, 3, 4) - 9)
        ),
        Case(QueryAndGroup.forward, (QueryAndGroup(0.4, 3), rows, counts, center_rows, center_counts, table), 0, True),
        Case(_gathering.gather, (features, integers(n, 2, 5)), 0, True),
        Case(_gathering.group, (features, indices.long()), 0, True),
        Case(clouds.grouping_operation, (features, indices), 0, True),
        Case(_gathering.group_stacked, (table, counts.long(), integers(n, 10, 3), center_counts.long()), 0, True),
        Case(_gathering.interpolate, (features, indices, centers), 0, True),
        Case(_gathering.interpolate_stacked, (table, integers(n, 10, 3), center_rows), 0, True),
        Case(voxels.dynamic_voxelize_forward, (table, *grid, zeros(2 * n, 3)), on_host=(1, 2)),
        Case(voxels.hard_voxelize_forward, (table, *grid, *voxels_out, 2, 9), 1, on_host=(1, 2, 6)),
        Case(voxels.dynamic_scatter, (table, integers(3, 2 * n, 3) - 1, "max", True), 1, True),
        Case(voxels.scatter_layer, (SimpleNamespace(average_points=True), table, integers(2, 2 * n, 4)), 1, True),
        Case(scatter.scatter_mean, (table, torch.arange(2 * n) % 5), 1, True),
        Case(scatter.scatter_max, (table, torch.arange(2 * n) % 5), 1, True),
        Case(solids.roiaware_pool3d, (cars[:5], rows, table, 2, 3, 0), 1, True),
        Case(pcdet_solids.roiaware_pool3d, (cars[:5], rows, table, 2, 3, "avg"), 1, True),
        Case(sparse.get_indice_pairs, (cells, 2, [3, 4, 5], 3, 2, 1, 1, 0, True)),
        Case(sparse.get_indice_pairs, (cells, 2, [3, 4, 5], 2, 2, 0, 1, 0, False, True), 1),
        *(Case(function, (table, floats(3, 1, 4, 2), pairs, None, 2 * n), 0, True) for function in sparse_layers),
        Case(sparse.indice_maxpool, (table, pairs, None, 2 * n), 0, True),
        Case(_through_spconv, (floats(n, 4), cells, floats(2, 3, 3, 3, 4)), 2, True),
        Case(convolutions.deform_conv2d, (maps, offset, weight, 1, 1), 0, True),
        Case(convolutions.modulated_deform_conv2d, (maps, offset, mask, weight, floats(4), 1, 1), 0, True),
        Case(convolutions.carafe, (maps, floats(2, 9, 10, 2 * n), 3, 1, 2), 0, True),
        Case(convolutions.masked_conv2d, (maps, floats(2, 5, n) - 0.5, weight, floats(4), 1)),
        Case(regions.roi_align, (maps, rois, 2), 0, True),
        Case(regions.roi_align, (maps, rois, 2, 1.0, 0, "max"), 1, True),
        Case(regions.roi_align_rotated, (maps, turned_rois, 2, 1.0), 0, True),
        Case(regions.rotated_layer, (RoIAlign(1.0), maps, turned_rois), 0, True),
        Case(_regions.mmdet_pyramid, (EXTRACTOR, [maps, floats(2, 8, 3, 4)], rois), 0, True),
        Case(pooling.roi_pool, (maps, rois, 2), 1, True),
        Case(pooling.deform_roi_pool, (maps, rois, floats(n, 2, 2, 2), 2), 1, True),
        Case(losses.sigmoid_focal_loss, (floats(n, 2), labels, 2.0, 0.25, floats(2)), 0, True),
        Case(normalization.sync_batch_norm, (maps, *(floats(8) for _ in range(4)), 0.1, 1e-5, None, 1, "N"), 0, True),
        Case(attention.multi_scale_deformable_attn, (*attended[:2], torch.tensor([0, 2 * n]), *attended[2:]), 1, True),
        Case(attention.multi_scale_deformable_attn_pytorch, attended, 1, True),
    ]
    named = {}
    for case in listed:
        module = inspect.getfile(inspect.unwrap(case.function)).rpartition("_compat/")[2].removesuffix(".py")
        module = "spconv" if case.function is _through_spconv else module
        name = f"{module}.{case.function.__qualname__}"
        named[name + "-again" * (name in named)] = case
    return named


each_drop_in = pytest.mark.parametrize("name", cases())


def prepared(name, device, n=23):
    """mmdetection's matrices that need a gradient are not ours."""
    case = cases(n)[name]
    return case.on(device, gradients=case.gradient or case.function is not mmdet.bbox_overlaps)
