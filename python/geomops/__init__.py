"""Box and point-cloud operators for Ascend NPUs, with the same answers on any CPU."""

import importlib
import sys
from typing import TYPE_CHECKING

from geomops._ops.farthest_point_sample import farthest_point_sample
from geomops._ops.iou import iou
from geomops._ops.multiclass_nms import Detections, multiclass_nms
from geomops._ops.nearest_neighbors import nearest_neighbors
from geomops._ops.nms import nms
from geomops._ops.non_max_suppression import non_max_suppression
from geomops._ops.points_in_boxes import points_in_boxes
from geomops._ops.roi_align import roi_align
from geomops._ops.rotated_iou import rotated_iou
from geomops._ops.rotated_nms import rotated_nms
from geomops._ops.stack_ball_query import stack_ball_query
from geomops._ops.voxels import voxel_neighbors, voxel_reduce, voxelize
from geomops._runtime.backends import available_backends, set_num_threads

__version__ = "0.3.0"
__all__ = [
    "Detections",
    "available_backends",
    "farthest_point_sample",
    "iou",
    "multiclass_nms",
    "nearest_neighbors",
    "nms",
    "non_max_suppression",
    "points_in_boxes",
    "roi_align",
    "rotated_iou",
    "rotated_nms",
    "set_num_threads",
    "stack_ball_query",
    "voxel_neighbors",
    "voxel_reduce",
    "voxelize",
]

for _name in __all__:  # so that help and pickles name nothing private
    globals()[_name].__module__ = __name__
for _name in "_backends", "_operators":  # the modules that pickles of release 0.1.0 name
    sys.modules[f"{__name__}.{_name}"] = sys.modules[__name__]

if TYPE_CHECKING:
    from geomops import sim as sim
    from geomops import torch as torch
else:

    def __getattr__(name):
        # Loaded on first use, so that `import geomops` never imports torch.
        if name in ("sim", "torch"):
            return importlib.import_module(f"geomops.{name}")
        raise AttributeError(f"module 'geomops' has no attribute {name!r}")
