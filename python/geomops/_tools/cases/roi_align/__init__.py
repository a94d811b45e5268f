from geomops._tools.cases.roi_align.checks import CHECKS, KNOWN_ANSWERS
from geomops._tools.cases.roi_align.workloads import distorted, workloads

__all__ = ["CHECKS", "KNOWN_ANSWERS", "distorted", "workloads"]
