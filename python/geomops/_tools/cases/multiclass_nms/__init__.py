from geomops._tools.cases.multiclass_nms.checks import CHECKS, KNOWN_ANSWERS
from geomops._tools.cases.multiclass_nms.workloads import workloads

__all__ = ["CHECKS", "KNOWN_ANSWERS", "workloads"]
