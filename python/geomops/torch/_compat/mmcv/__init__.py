"""Drop-ins for `mmcv.ops`, and `register_mmcv`, which puts them in the place of mmcv's own."""

from geomops.torch._compat import _gathering, _rotated, _searching
from geomops.torch._compat._replacing import do_without, replace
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

_ATTENTION = "mmcv.ops.multi_scale_deform_attn"


def register_mmcv() -> None:
    """Makes the functions of `mmcv.ops` that geomops has run on it, for CPU and NPU tensors. mmcv-lite is enough.

    It may be called more than once, and before or after importing mmcv; but without mmcv's compiled extension,
    `mmcv.ops` can be imported only after it. The other operators then raise NotImplementedError when called.
    """
    do_without("mmcv._ext", get_compiler_version="n/a", get_compiling_cuda_version="n/a")  # for `collect_env`
    # The wrappers are replaced, and not the extension's functions: they synchronise, hold back limits, allocate on
    # CUDA, and change the arguments for NPU tensors in a different way in each version.
    replace(
        {
            "mmcv.ops.ball_query:ball_query": clouds.ball_query,
            "mmcv.ops.bbox:bbox_overlaps": boxes.bbox_overlaps,
            "mmcv.ops.box_iou_rotated:box_iou_rotated": boxes.box_iou_rotated,
            "mmcv.ops.carafe:carafe": convolutions.carafe,
            "mmcv.ops.carafe:carafe_naive": convolutions.carafe,
            "mmcv.ops.deform_conv:deform_conv2d": convolutions.deform_conv2d,
            "mmcv.ops.deform_roi_pool:deform_roi_pool": pooling.deform_roi_pool,
            "mmcv.ops.diff_iou_rotated:diff_iou_rotated_2d": _rotated.diff_iou_rotated_2d,
            "mmcv.ops.diff_iou_rotated:diff_iou_rotated_3d": _rotated.diff_iou_rotated_3d,
            "mmcv.ops.focal_loss:sigmoid_focal_loss": losses.sigmoid_focal_loss,
            "mmcv.ops.furthest_point_sample:furthest_point_sample": _searching.sample,
            "mmcv.ops.furthest_point_sample:furthest_point_sample_with_dist": clouds.furthest_point_sample_with_dist,
            "mmcv.ops.gather_points:gather_points": _gathering.gather,
            "mmcv.ops.group_points:grouping_operation": clouds.grouping_operation,
            "mmcv.ops.iou3d:boxes_iou3d": solids.boxes_iou3d,
            "mmcv.ops.iou3d:boxes_overlap_bev": solids.boxes_overlap_bev,
            "mmcv.ops.iou3d:nms3d": solids.nms3d,
            "mmcv.ops.iou3d:nms3d_normal": solids.nms3d_normal,
            "mmcv.ops.knn:knn": clouds.knn,
            "mmcv.ops.masked_conv:masked_conv2d": convolutions.masked_conv2d,
            "mmcv.ops.modulated_deform_conv:modulated_deform_conv2d": convolutions.modulated_deform_conv2d,
            f"{_ATTENTION}:MultiScaleDeformableAttnFunction.apply": attention.multi_scale_deformable_attn,
            f"{_ATTENTION}:multi_scale_deformable_attn_pytorch": attention.multi_scale_deformable_attn_pytorch,
            "mmcv.ops.nms:batched_nms": boxes.batched_nms,
            "mmcv.ops.nms:nms": boxes.nms,
            "mmcv.ops.nms:nms_match": soft.nms_match,
            "mmcv.ops.nms:nms_quadri": quadrilaterals.nms_quadri,
            "mmcv.ops.nms:nms_rotated": boxes.nms_rotated,
            "mmcv.ops.nms:soft_nms": soft.soft_nms,
            "mmcv.ops.points_in_boxes:points_in_boxes_all": solids.points_in_boxes_all,
            "mmcv.ops.points_in_boxes:points_in_boxes_cpu": solids.points_in_boxes_all,
            "mmcv.ops.points_in_boxes:points_in_boxes_part": solids.points_in_boxes_part,
            "mmcv.ops.roi_align:roi_align": regions.roi_align,
            "mmcv.ops.roi_align_rotated:RoIAlignRotated.forward": regions.rotated_layer,
            "mmcv.ops.roi_align_rotated:roi_align_rotated": regions.roi_align_rotated,
            "mmcv.ops.roi_pool:roi_pool": pooling.roi_pool,
            "mmcv.ops.roiaware_pool3d:RoIAwarePool3dFunction.apply": solids.roiaware_pool3d,
            "mmcv.ops.roipoint_pool3d:RoIPointPool3dFunction.apply": solids.roipoint_pool3d,
            "mmcv.ops.scatter_points:DynamicScatter.forward": voxels.scatter_layer,
            "mmcv.ops.scatter_points:dynamic_scatter": voxels.dynamic_scatter,
            "mmcv.ops.sparse_functional:indice_conv": sparse.indice_conv,
            "mmcv.ops.sparse_functional:indice_inverse_conv": sparse.indice_inverse_conv,
            "mmcv.ops.sparse_functional:indice_maxpool": sparse.indice_maxpool,
            "mmcv.ops.sparse_functional:indice_subm_conv": sparse.indice_subm_conv,
            "mmcv.ops.sparse_ops:get_indice_pairs": sparse.get_indice_pairs,
            "mmcv.ops.sync_bn:SyncBatchNormFunction.apply": normalization.sync_batch_norm,
            "mmcv.ops.three_interpolate:three_interpolate": _gathering.interpolate,
            "mmcv.ops.three_nn:three_nn": clouds.three_nn,
            # mmdetection3d calls these from a wrapper of its own.
            "mmcv._ext:dynamic_voxelize_forward": voxels.dynamic_voxelize_forward,
            "mmcv._ext:hard_voxelize_forward": voxels.hard_voxelize_forward,
        }
    )
