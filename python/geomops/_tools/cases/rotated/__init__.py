from geomops._tools.cases.rotated.checks import CHECKS, INEXACT, KNOWN_ANSWERS
from geomops._tools.cases.rotated.workloads import awkward, distorted, workloads

__all__ = ["CHECKS", "INEXACT", "KNOWN_ANSWERS", "awkward", "distorted", "workloads"]
