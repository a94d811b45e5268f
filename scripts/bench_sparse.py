"""Times SECOND's sparse backbone beside spconv's CPU build on one thread, with its memory, for docs/sparse.md.

Usage: python scripts/bench_sparse.py SCAN, where SCAN is one of KITTI's .bin files. It needs the real spconv.
"""

from __future__ import annotations

import importlib
import resource
import sys
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np

import geomops
import torch

STAGES = (16, 32, 1), (32, 64, 1), (64, 64, (0, 1, 1))  # channels in and out, and the padding


def backbone(spconv: Any) -> Any:
    layers = [spconv.SubMConv3d(channels, 16, 3, bias=False, indice_key="first") for channels in (4, 16)]
    for stage, (before, after, padding) in enumerate(STAGES):
        layers.append(spconv.SparseConv3d(before, after, 3, 2, padding, bias=False))
        layers += [spconv.SubMConv3d(after, after, 3, bias=False, indice_key=str(stage)) for _ in range(2)]
    return spconv.SparseSequential(*layers, spconv.SparseConv3d(64, 128, (3, 1, 1), (2, 1, 1), bias=False)).eval()


@torch.no_grad()
def measure(scan: str, ours: bool) -> tuple[float, float]:
    """Milliseconds, and the MiB by which it raises the peak of a new process."""
    torch.set_num_threads(1)
    geomops.set_num_threads(1)
    spconv = importlib.import_module("spconv.pytorch")
    if ours:
        geomops.torch.register_spconv()
    points = torch.from_numpy(np.fromfile(scan, np.float32).reshape(-1, 4))
    cells, rows, _ = geomops.voxelize(points[:, :3], (0.05, 0.05, 0.1), (0, -40, -3, 70.4, 40, 1), 1, 40_000)
    model, features = backbone(spconv), points[rows[:, 0]]
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    def forward() -> None:
        model(spconv.SparseConvTensor(features, cells, [41, 1600, 1408], 1))

    seconds = min(timeit.repeat(forward, timer=time.process_time, number=1, repeat=3))
    return 1e3 * seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


if __name__ == "__main__":
    for name in "geomops", "spconv":
        with ProcessPoolExecutor(1, get_context("spawn")) as child:
            print(
                "{}: {:.0f} ms, {:.0f} MiB".format(
                    name, *child.submit(measure, sys.argv[1], name == "geomops").result()
                )
            )
