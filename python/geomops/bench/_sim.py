"""The simulator's estimates, beside their targets and what the chip allows."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator

import numpy as np

import geomops
from geomops._arrays import Array
from geomops.bench._report import Row
from geomops.bench._workloads import BallQuery, Workload

TARGET_MICROSECONDS = {
    "IoU 4096 x 4096": 70,
    "IoU 200000 x 100": 120,
    "IoU 100 x 200000": 120,
    "IoU aligned 1M": 50,
    "ball query unit ball B=8": 180,
    "ball query KITTI M=2048": 700,
    "ball query KITTI M=16384": 5500,
    "NMS NanoDet > 0.25": 60,
    "NMS UltraFace > 0.25": 150,
    "NMS UltraFace > 0.001, limit 300": 500,
    "NMS RPN 30000, 80 labels, limit 300": 500,
    "NMS RPN 12000": 1000,
}

# Ascend910B2: 48 vector cores at 1800 MHz, each with 16.4 bytes of HBM traffic and 64 float32 lanes a cycle.
BYTES_PER_MICROSECOND = 48 * 1800 * 16.4
LANES_PER_MICROSECOND = 48 * 1800 * 64
STEPS_PER_DISTANCE = 9  # three differences, three squares, two sums and a comparison


def bound_microseconds(workload: Workload, result: Array) -> float:
    """The time to move the inputs and the result once."""
    inputs = [value for value in vars(workload).values() if isinstance(value, np.ndarray)]
    return sum(array.nbytes for array in (*inputs, result)) / BYTES_PER_MICROSECOND


def _scan_microseconds(workload: BallQuery, result: Array) -> float:
    """The vector time to test each centre against all points up to its last. Skipping far points can beat it."""
    full = result[:, -1] > result[:, 0]
    pairs = int(np.where(full, result[:, -1] + 1, workload.points.shape[1]).sum())
    return pairs * STEPS_PER_DISTANCE / LANES_PER_MICROSECOND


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
            "target us": TARGET_MICROSECONDS.get(workload.name),
            "bound us": bound_microseconds(workload, result),
            "plain scan us": _scan_microseconds(workload, result) if isinstance(workload, BallQuery) else None,
            "launches": len(profile.launches),
            "simulator s": seconds,
            "equals cpu": "yes" if np.array_equal(result, workload.call("cpu")()) else "NO",
        }
