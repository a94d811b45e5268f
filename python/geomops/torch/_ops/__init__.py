"""A module for each operator: its schemas in `torch.ops.geomops`, shapes for tracing, autocast rule and gradient."""

from geomops.torch._ops import iou, nms, non_max_suppression, stack_ball_query

__all__ = ["iou", "nms", "non_max_suppression", "stack_ball_query"]
