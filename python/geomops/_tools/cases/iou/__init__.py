from geomops._tools.cases.iou.checks import CHECKS, KNOWN_ANSWERS
from geomops._tools.cases.iou.workloads import workloads

__all__ = ["CHECKS", "KNOWN_ANSWERS", "workloads"]
