from geomops._tools.cases.nms.checks import CHECKS, KNOWN_ANSWERS
from geomops._tools.cases.nms.workloads import awkward, distorted, workloads

__all__ = ["CHECKS", "KNOWN_ANSWERS", "awkward", "distorted", "workloads"]
