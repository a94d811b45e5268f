from geomops._tools.cases.farthest_point_sample.checks import CHECKS, KNOWN_ANSWERS
from geomops._tools.cases.farthest_point_sample.workloads import awkward, workloads

__all__ = ["CHECKS", "KNOWN_ANSWERS", "awkward", "workloads"]
