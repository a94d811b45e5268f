"""Drop-ins for torchvision, mmcv and OpenPCDet, on CPU and NPU tensors. Importing registers `torch.ops.geomops`."""

import sys

from geomops._jobs.hooks import register
from geomops._jobs.tally import report
from geomops.torch._compat._regions import roi_align
from geomops.torch._compat.mmcv import register_mmcv
from geomops.torch._compat.mmcv.boxes import bbox_overlaps
from geomops.torch._compat.mmcv.clouds import ball_query
from geomops.torch._compat.mmdet import register_mmdet
from geomops.torch._compat.mmdet3d import register_mmdet3d
from geomops.torch._compat.pcdet import register_pcdet
from geomops.torch._compat.pcdet.stacked import QueryAndGroup
from geomops.torch._compat.spconv import register_spconv
from geomops.torch._compat.torchair import register_torchair
from geomops.torch._compat.torchvision import (
    batched_nms,
    box_iou,
    complete_box_iou,
    complete_box_iou_loss,
    distance_box_iou,
    distance_box_iou_loss,
    generalized_box_iou,
    generalized_box_iou_loss,
    nms,
    register_torchvision,
)
from geomops.torch._compat.ultralytics import register_ultralytics

__all__ = [
    "QueryAndGroup",
    "ball_query",
    "batched_nms",
    "bbox_overlaps",
    "box_iou",
    "complete_box_iou",
    "complete_box_iou_loss",
    "distance_box_iou",
    "distance_box_iou_loss",
    "generalized_box_iou",
    "generalized_box_iou_loss",
    "nms",
    "register",
    "register_mmcv",
    "register_mmdet",
    "register_mmdet3d",
    "register_pcdet",
    "register_spconv",
    "register_torchair",
    "register_torchvision",
    "register_ultralytics",
    "report",
    "roi_align",
]

for _name in __all__:  # so that help and pickles name nothing private
    globals()[_name].__module__ = __name__
for _name in "_mmcv", "_pcdet", "_torchvision":  # the modules that pickles of release 0.1.0 name
    sys.modules[f"{__name__}.{_name}"] = sys.modules[__name__]
