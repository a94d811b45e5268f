"""What `register_mmdet3d` puts in the place of mmdetection3d's own functions."""

from __future__ import annotations

import importlib

import numpy as np

import torch
from geomops._runtime.untraced import untraced
from geomops.torch._compat import _rotated
from geomops.torch._compat._arguments import as_boxes, as_threshold, require_shapes
from geomops.torch._compat._checkpoints import load_either_layout
from geomops.torch._compat._on_host import box_fields, overlaps_with, reals
from geomops.torch._compat._replacing import leave_out, replace
from geomops.torch._compat.mmcv import voxels
from geomops.torch._compat.mmdet import register_mmdet
from geomops.torch._compat.spconv import register_spconv_if_supported
from geomops.torch._tensors import to_array
from torch import Tensor

_KITTI = "mmdet3d.evaluation.functional.kitti_utils.rotate_iou"
_VOXELS = "mmdet3d.models.data_preprocessors.voxelize"


def register_mmdet3d() -> None:
    """Does what `register_mmdet` does, and serves mmdetection3d's own operators and its evaluation for KITTI.

    Sparse layers are spconv's where that is installed, and else mmcv's. Each then loads the other's checkpoints.
    """
    register_mmdet()
    leave_out(_KITTI, "it needs CUDA")
    replace(
        {
            f"{_KITTI}:rotate_iou_gpu_eval": _rotated.rotate_iou_gpu_eval,
            "mmdet3d.models.layers.box3d_nms:aligned_3d_nms": aligned_3d_nms,
            f"{_VOXELS}:DynamicScatter3D.forward": voxels.scatter_layer,
            f"{_VOXELS}:dynamic_scatter_3d": voxels.dynamic_scatter,
        }
    )
    load_either_layout("mmcv", "mmcv.ops.sparse_conv")
    if importlib.import_module("mmdet3d.models.layers.spconv").IS_SPCONV2_AVAILABLE:
        register_spconv_if_supported()
        if importlib.import_module("spconv").__version__ >= "2.3":  # before, its layout depended on its kernels
            load_either_layout("spconv", "spconv.pytorch.conv")


def aligned_3d_nms(boxes: Tensor, scores: Tensor, classes: Tensor, thresh: float) -> Tensor:
    """int64, best first: NMS of rows [x0, y0, z0, x1, y1, z1] within each class. It runs on the host."""
    boxes = as_boxes("boxes", boxes, 6)
    require_shapes(boxes=(boxes, "N, 6"), scores=(scores, "N"), classes=(classes, "N"))
    keep: Tensor = untraced(_select, boxes, scores, classes, as_threshold(thresh))
    return keep


def _select(boxes: Tensor, scores: Tensor, classes: Tensor, threshold: float) -> Tensor:
    fields, ranks, labels = box_fields(reals(boxes), 0), reals(scores), to_array(classes)
    rest, keep = np.argsort(-ranks, kind="stable")[: np.count_nonzero(~np.isnan(ranks))], []
    while len(rest):
        best, rest = rest[0], rest[1:]
        keep.append(best)
        rest = rest[overlaps_with(fields, best, rest, 0) * (labels[rest] == labels[best]) <= threshold]
    return torch.from_numpy(np.array(keep, np.int64)).to(boxes.device)
