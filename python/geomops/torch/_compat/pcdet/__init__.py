"""Drop-ins for `pcdet.ops`, and `register_pcdet`, which puts them in the place of OpenPCDet's own."""

import wrapt

from geomops._jobs.hooks import stand_in_for_pcdets_version
from geomops.torch._compat import _gathering, _rotated, _searching
from geomops.torch._compat._arguments import require_shapes
from geomops.torch._compat._replacing import do_without, leave_out, replace
from geomops.torch._compat.pcdet import scatter, solids, stacked
from geomops.torch._compat.spconv import register_spconv_if_supported
from torch import Tensor

_EXTENSIONS = (
    "bev_pool.bev_pool_ext",
    "ingroup_inds.ingroup_inds_cuda",
    "iou3d_nms.iou3d_nms_cuda",
    "pointnet2.pointnet2_batch.pointnet2_batch_cuda",
    "pointnet2.pointnet2_stack.pointnet2_stack_cuda",
    "roiaware_pool3d.roiaware_pool3d_cuda",
    "roipoint_pool3d.roipoint_pool3d_cuda",
)
_OVERLAPS = "pcdet.ops.iou3d_nms.iou3d_nms_utils"
_DENSE = "pcdet.ops.pointnet2.pointnet2_batch.pointnet2_utils"
_STACKED = "pcdet.ops.pointnet2.pointnet2_stack.pointnet2_utils"
_SEARCHES = "pcdet.ops.roiaware_pool3d.roiaware_pool3d_utils"
_POOLING = "pcdet.ops.roipoint_pool3d.roipoint_pool3d_utils"
_EVALUATIONS = "pcdet.datasets.kitti.kitti_object_eval_python.rotate_iou", "pcdet.datasets.once.once_eval.iou_utils"


def register_pcdet() -> None:
    """Makes the functions of OpenPCDet's `pcdet.ops` that geomops has run on it, for CPU and NPU tensors.

    It includes `register_spconv`. No compiled module is needed, but without them `pcdet.models` can be imported only
    after this call. The other operators then raise NotImplementedError when called. It may be called more than once.
    """
    stand_in_for_pcdets_version()
    register_spconv_if_supported()
    for kind in "mean", "pillar", "voxel":
        wrapt.register_post_import_hook(scatter.lend_to, f"pcdet.models.backbones_3d.vfe.dynamic_{kind}_vfe")
    for extension in _EXTENSIONS:
        do_without(f"pcdet.ops.{extension}")
    for module in _EVALUATIONS:
        leave_out(module, "it needs CUDA")
    # The wrappers are replaced, and not the extensions' functions: they allocate on CUDA, and synchronise.
    replace(
        {
            f"{_OVERLAPS}:boxes_aligned_iou3d_gpu": solids.boxes_aligned_iou3d_gpu,
            f"{_OVERLAPS}:boxes_bev_iou_cpu": solids.boxes_bev_iou_cpu,
            f"{_OVERLAPS}:boxes_iou3d_gpu": solids.boxes_iou3d_gpu,
            f"{_OVERLAPS}:boxes_iou_bev": solids.boxes_iou_bev,
            f"{_OVERLAPS}:nms_gpu": solids.nms_gpu,
            f"{_OVERLAPS}:nms_normal_gpu": solids.nms_normal_gpu,
            f"{_OVERLAPS}:paired_boxes_iou3d_gpu": solids.paired_boxes_iou3d_gpu,
            f"{_SEARCHES}:points_in_boxes_cpu": solids.points_in_boxes_cpu,
            f"{_SEARCHES}:points_in_boxes_gpu": solids.points_in_boxes_gpu,
            f"{_SEARCHES}:RoIAwarePool3dFunction.apply": solids.roiaware_pool3d,
            f"{_POOLING}:RoIPointPool3dFunction.apply": solids.roipoint_pool3d,
            f"{_DENSE}:ball_query": _dense_ball_query,
            f"{_DENSE}:farthest_point_sample": _searching.sample,
            f"{_DENSE}:gather_operation": _gathering.gather,
            f"{_DENSE}:grouping_operation": _gathering.group,
            f"{_DENSE}:three_interpolate": _gathering.interpolate,
            f"{_DENSE}:three_nn": _searching.three_nearest,
            f"{_STACKED}:QueryAndGroup.forward": stacked.QueryAndGroup.forward,
            f"{_STACKED}:ball_query": stacked.ball_query,
            f"{_STACKED}:farthest_point_sample": _searching.sample,
            f"{_STACKED}:grouping_operation": _gathering.group_stacked,
            f"{_STACKED}:stack_farthest_point_sample": stacked.stack_farthest_point_sample,
            f"{_STACKED}:three_interpolate": _gathering.interpolate_stacked,
            f"{_STACKED}:three_nn": stacked.three_nn,
            "pcdet.ops.pointnet2.pointnet2_stack.voxel_query_utils:voxel_query": stacked.voxel_query,
            **{f"{module}:rotate_iou_gpu_eval": _rotated.rotate_iou_gpu_eval for module in _EVALUATIONS},
            # TransFusion's assigner calls this without a wrapper.
            "pcdet.ops.iou3d_nms.iou3d_nms_cuda:boxes_overlap_bev_gpu": solids.boxes_overlap_bev_gpu,
        }
    )


def _dense_ball_query(radius: float, nsample: int, xyz: Tensor, new_xyz: Tensor) -> Tensor:
    require_shapes(xyz=(xyz, "B, N, 3"), new_xyz=(new_xyz, "B, M, 3"))
    return _searching.dense_query(xyz, new_xyz, radius, nsample)
