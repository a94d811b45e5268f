from geomops._tools.cases.points_in_boxes.checks import CHECKS, KNOWN_ANSWERS
from geomops._tools.cases.points_in_boxes.workloads import awkward, workloads

__all__ = ["CHECKS", "KNOWN_ANSWERS", "awkward", "workloads"]
