from geomops._tools.cases.roi_align.checks import CHECKS, KNOWN_ANSWERS
from geomops._tools.cases.roi_align.workloads import workloads

__all__ = ["CHECKS", "KNOWN_ANSWERS", "workloads"]
