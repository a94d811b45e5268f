from geomops._tools.cases.nearest_neighbors.checks import CHECKS, INEXACT, KNOWN_ANSWERS
from geomops._tools.cases.nearest_neighbors.workloads import awkward, distorted, workloads

__all__ = ["CHECKS", "INEXACT", "KNOWN_ANSWERS", "awkward", "distorted", "workloads"]
