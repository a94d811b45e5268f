"""A package for each operator, with what `geomops check` and `geomops bench` run.

Each has `KNOWN_ANSWERS` and `CHECKS`, by function name, and `workloads(source)`. One whose SIMD kernel uses a spatial
index also has `awkward(rng)`.
"""

from geomops._tools.cases import iou, nms, stack_ball_query

OPERATORS = iou, nms, stack_ball_query
