"""A package for each operator, with what `geomops check` and `geomops bench` run.

Each has `KNOWN_ANSWERS` and `CHECKS`, by function name, and `workloads(source)`. One whose SIMD kernel uses a spatial
index also has `awkward(rng)`. `INEXACT` names the functions whose result comes from a vector division or square root,
and so may be 1 ULP off on a chip. `COMPOUND` names those that add up several such values, which may move further.
All others must match bit for bit.
"""

from geomops._tools.cases import (
    farthest_point_sample,
    iou,
    multiclass_nms,
    nearest_neighbors,
    nms,
    points_in_boxes,
    roi_align,
    rotated,
    stack_ball_query,
    voxels,
)

OPERATORS = (
    iou,
    nms,
    multiclass_nms,
    rotated,
    stack_ball_query,
    points_in_boxes,
    farthest_point_sample,
    nearest_neighbors,
    roi_align,
    voxels,
)
