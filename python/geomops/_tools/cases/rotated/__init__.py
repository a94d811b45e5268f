from geomops._tools.cases.rotated.checks import CHECKS, COMPOUND, INEXACT, KNOWN_ANSWERS
from geomops._tools.cases.rotated.workloads import awkward, distorted, workloads

__all__ = ["CHECKS", "COMPOUND", "INEXACT", "KNOWN_ANSWERS", "awkward", "distorted", "workloads"]
