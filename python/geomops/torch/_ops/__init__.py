"""A module for each operator: its schemas in `torch.ops.geomops`, shapes for tracing, autocast rule and gradient."""

from geomops.torch._ops import (
    farthest_point_sample,
    iou,
    iou_loss,
    multiclass_nms,
    nearest_neighbors,
    nms,
    non_max_suppression,
    points_in_boxes,
    roi_align,
    rotated,
    stack_ball_query,
    voxels,
)

__all__ = [
    "farthest_point_sample",
    "iou",
    "iou_loss",
    "multiclass_nms",
    "nearest_neighbors",
    "nms",
    "non_max_suppression",
    "points_in_boxes",
    "roi_align",
    "rotated",
    "stack_ball_query",
    "voxels",
]
