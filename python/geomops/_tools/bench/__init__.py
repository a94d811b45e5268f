"""`geomops bench`: how workloads are measured. The workloads themselves are in `cases`."""
