"""Times on a card, by device events, beside the CPU's and torch_npu's own. None of this has run on hardware.

Many calls are queued between two events, so the host works ahead of the device. A call that the device finishes sooner
than the host can launch it shows the host's time.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from ctypes import POINTER, c_float, c_void_p
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from unittest import mock

from geomops._runtime import backends
from geomops._runtime.acl import Session
from geomops._runtime.aclnn import Entry
from geomops._runtime.staged import StagedPlace
from geomops._tools.bench.report import Row, progress, shortest_ms
from geomops._tools.bench.workload import Call, Workload

REPEATS = 20


class _TimedPlace(StagedPlace):
    microseconds = 0.0

    def launch(self, session: Session, entry: Entry, frame: bytes) -> None:
        launch = partial(self.library.launch, entry, frame, cache(session.allocate), session.stream)
        checked = self.runtime.checked
        record = checked("aclrtRecordEvent", c_void_p, c_void_p)
        start, end, ms = c_void_p(), c_void_p(), c_float()
        with ExitStack() as events:
            for event in start, end:
                checked("aclrtCreateEvent", POINTER(c_void_p))(event)
                events.callback(checked("aclrtDestroyEvent", c_void_p), event)
            launch()  # loads the kernels, and keeps the device busy until the first event
            record(start, session.stream())
            for _ in range(REPEATS):
                launch()
            record(end, session.stream())
            session.wait()
            checked("aclrtEventElapsedTime", POINTER(c_float), c_void_p, c_void_p)(ms, start, end)
        self.microseconds += 1e3 * ms.value / REPEATS


def _torch_npu_microseconds(call: Call) -> float:
    start, end = (import_module("torch").npu.Event(enable_timing=True) for _ in range(2))
    call()
    start.record()
    for _ in range(REPEATS):
        call()
    end.record()
    end.synchronize()
    return 1e3 * float(start.elapsed_time(end)) / REPEATS


def on_device(workloads: Iterable[Workload], seconds: float, device: str = "npu") -> Iterator[Row]:
    # Imported first, so that it is torch_npu that initialises the runtime.
    modules = [*map(import_module, ("torch", "torch_npu"))] if device == "npu" and find_spec("torch_npu") else None
    for workload in workloads:
        place = _TimedPlace(backends.library(device), backends.runtime(device))
        with mock.patch.object(backends.host_place(device), "launch", place.launch):
            workload.call(device)()
        row: Row = {"workload": workload.name, "geomops us": place.microseconds}
        row["cpu back end us"] = 1e3 * shortest_ms([workload.call("cpu")], seconds)[0]
        for name, call in (workload.device_peers(*modules) if modules else {}).items():
            try:
                row[f"{name} us"] = _torch_npu_microseconds(call)
            except RuntimeError as error:  # its operators refuse some chips and sizes
                progress(f"  {name} failed: {error}")
        yield row
