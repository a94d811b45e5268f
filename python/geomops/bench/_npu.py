"""Times on a card, by device events, beside the CPU's and torch_npu's own. None of this has run on hardware."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from ctypes import POINTER, c_float, c_void_p
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from geomops import _backends
from geomops._memory import DeviceMemory, Runtime
from geomops._native import NativeBackend
from geomops.bench._peers import iou_formula
from geomops.bench._report import Row, progress, shortest_ms
from geomops.bench._workloads import BallQuery, Call, Iou, Nms, Workload

REPEATS = 10


class _TimedMemory(DeviceMemory):
    """Puts an event on each side of the launches, so that copies and Python are not counted."""

    def __init__(self, runtime: Runtime, times: list[float]) -> None:
        super().__init__(runtime)
        self._times = times
        self._events = c_void_p(), c_void_p()
        self._record = runtime._checked("aclrtRecordEvent", c_void_p, c_void_p)

    def stream(self) -> int | None:
        for event in self._events:
            self._runtime._checked("aclrtCreateEvent", POINTER(c_void_p))(event)
        self._record(self._events[0], self._stream)
        return super().stream()

    def _wait(self) -> None:
        if not self._launched:
            return
        self._record(self._events[1], self._stream)
        super()._wait()
        ms = c_float()
        self._runtime._checked("aclrtEventElapsedTime", POINTER(c_float), c_void_p, c_void_p)(ms, *self._events)
        self._times.append(ms.value)
        for event in self._events:
            self._runtime._checked("aclrtDestroyEvent", c_void_p)(event)


def _device_microseconds(work: Workload, device: str) -> float:
    times: list[float] = []
    backend = NativeBackend(_backends.library(device), lambda: _TimedMemory(_backends.runtime(device), times))
    for _ in range(REPEATS):
        if isinstance(work, Iou):
            out = np.empty((len(work.boxes), 1 if work.aligned else len(work.others)), np.float32)
            backend.iou(work.boxes, work.others, "iou", 0.0, work.aligned, out)
        elif isinstance(work, BallQuery):
            backend.stack_ball_query(*work.stacked(), work.radius, work.samples)
        elif work.labels is not None:
            backend.nms(work.boxes, work.scores[0], work.labels, work.iou_threshold, work.limit)
        else:
            thresholds = work.iou_threshold, work.score_threshold
            backend.non_max_suppression(work.boxes[None], work.scores[None], work.limit, *thresholds, False)
    return 1e3 * min(times)


def _torch_npu_calls(work: Workload) -> dict[str, Call]:
    """It has no ball query, and its NMS takes one class."""
    torch, torch_npu = import_module("torch"), import_module("torch_npu")
    if isinstance(work, Iou):
        a, b = torch.tensor(work.boxes).npu(), torch.tensor(work.others).npu()
        if work.aligned:
            return {"torch ops": lambda: iou_formula(torch, a.T, b.T)}
        return {
            "torch ops": lambda: iou_formula(torch, a.T[:, :, None], b.T[:, None]),
            "npu_iou": lambda: torch_npu.npu_iou(a, b),
        }
    if isinstance(work, Nms) and len(work.scores) == 1 and work.labels is None:
        values = work.boxes, work.scores[0], work.iou_threshold, work.score_threshold
        boxes, scores, iou, floor = (torch.tensor(value).npu() for value in values)
        return {"npu_nms_v4": lambda: torch_npu.npu_nms_v4(boxes, scores, work.limit, iou, floor)}
    return {}


def _torch_npu_microseconds(call: Call) -> float:
    times = []
    for _ in range(REPEATS):
        start, end = (import_module("torch").npu.Event(enable_timing=True) for _ in range(2))
        start.record()
        call()
        end.record()
        end.synchronize()
        times.append(float(start.elapsed_time(end)))
    return 1e3 * min(times)


def on_device(workloads: Iterable[Workload], seconds: float, device: str = "npu") -> Iterator[Row]:
    with_torch_npu = device == "npu" and find_spec("torch_npu") is not None
    for workload in workloads:
        row: Row = {"workload": workload.name, "geomops us": _device_microseconds(workload, device)}
        row["cpu back end us"] = 1e3 * shortest_ms([workload.call("cpu")], seconds)[0]
        for name, call in (_torch_npu_calls(workload) if with_torch_npu else {}).items():
            try:
                row[f"{name} us"] = _torch_npu_microseconds(call)
            except RuntimeError as error:  # its operators refuse some chips and sizes
                progress(f"  {name} failed: {error}")
        yield row
