from geomops._tools.cases.voxels.checks import CHECKS, INEXACT, KNOWN_ANSWERS
from geomops._tools.cases.voxels.workloads import distorted, workloads

__all__ = ["CHECKS", "INEXACT", "KNOWN_ANSWERS", "distorted", "workloads"]
