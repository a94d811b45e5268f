"""Finds the other packages that are installed, and keeps them to one thread."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from geomops._tools.bench.report import progress
from geomops._tools.bench.workload import Call, Workload

PACKAGES = (
    *("numpy", "scipy", "torchvision", "onnxruntime", "openvino", "opencv-python-headless"),
    *("powerboxes", "lsnms", "cython-bbox", "pycocotools", "open3d", "open3d-cpu", "ultralytics"),
    *("fpsample", "torch-quickfps", "pykdtree", "spconv"),
)
_missing: set[str] = set()


def configure() -> None:
    """One thread and no telemetry. Must run before any peer is imported."""
    for pool in ("OMP", "MKL", "RAYON", "NUMBA"):
        os.environ[f"{pool}_NUM_THREADS"] = "1"
    os.environ.update(ORT_DISABLE_TELEMETRY="1", YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # OpenVINO then uses its own stub
    # It and Open3D share a pool of threads. If that is limited after OpenVINO has run, one of them spins for ever.
    with suppress(ImportError):
        import_module("open3d").utility.set_max_threads(1)


def installed(workload: Workload) -> Iterator[tuple[str, Call]]:
    for name, prepare in workload.peers().items():
        try:
            call = prepare(workload)
        except ImportError as error:
            if name not in _missing:
                progress(f"  without {name}: {error}")
            _missing.add(name)
            continue
        if call:
            yield name, call
