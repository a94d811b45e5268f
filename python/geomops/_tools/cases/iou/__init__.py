from geomops._tools.cases.iou.checks import CHECKS, COMPOUND, INEXACT, KNOWN_ANSWERS
from geomops._tools.cases.iou.workloads import workloads

__all__ = ["CHECKS", "COMPOUND", "INEXACT", "KNOWN_ANSWERS", "workloads"]
