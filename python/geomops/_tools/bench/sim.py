"""The simulator's estimates, beside what the chip's bandwidth allows."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from typing import Any

import geomops
from geomops._tools.bench.report import Row
from geomops._tools.bench.workload import Workload, arrays_of
from geomops._tools.compare import first_difference

# Ascend910B2: 48 vector cores at 1800 MHz, each with 16.4 bytes of HBM traffic a cycle.
BYTES_PER_MICROSECOND = 48 * 1800 * 16.4
# While L2 has room, the model charges HBM this share of what is stored.
WRITE_BACK_SHARE = 0.5


def bound_microseconds(workload: Workload, result: Any) -> float:
    """The time that HBM needs for loading the inputs and storing the result once."""
    stored = sum(array.nbytes for array in arrays_of(result))
    return (workload.bytes_read() + WRITE_BACK_SHARE * stored) / BYTES_PER_MICROSECOND


def estimates(workloads: Iterable[Workload]) -> Iterator[Row]:
    for workload in workloads:
        call = workload.call("sim")
        start = time.perf_counter()
        with geomops.sim.profile() as profile:
            result = call()
        seconds = time.perf_counter() - start
        yield {
            "workload": workload.name,
            "estimate us": profile.microseconds,
            "with slow GatherMask": profile.slow_gather_microseconds,
            "with slow scalar code": profile.slow_scalar_microseconds,
            "bound us": bound_microseconds(workload, result),
            "launches": len(profile.launches),
            "simulator s": seconds,
            "equals cpu": "NO" if first_difference(result, workload.call("cpu")()) else "yes",
        }
