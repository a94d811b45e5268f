from geomops._tools.cases.stack_ball_query.checks import CHECKS, KNOWN_ANSWERS
from geomops._tools.cases.stack_ball_query.workloads import awkward, workloads

__all__ = ["CHECKS", "KNOWN_ANSWERS", "awkward", "workloads"]
