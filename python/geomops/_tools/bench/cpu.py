"""The cpu back end's tables. Times are of whole Python calls, on one thread unless a column says otherwise."""

from __future__ import annotations

import os
import time
import tracemalloc
from collections.abc import Iterable, Iterator
from importlib import import_module
from importlib.util import find_spec
from unittest import mock

import numpy as np

import geomops
from geomops._runtime import backends
from geomops._runtime.aclnn import Entry, Library
from geomops._runtime.arrays import Array
from geomops._tools.bench import peers
from geomops._tools.bench.report import Row, shortest_ms
from geomops._tools.bench.workload import Call, Workload, arrays_of
from geomops._tools.cases import OPERATORS

UTM = 5e5, 5.4e6


def beside_peers(workloads: Iterable[Workload], seconds: float) -> Iterator[Row]:
    for workload in workloads:
        ours, others = workload.call("cpu"), dict(peers.installed(workload))
        answer = ours()
        differences = {name: workload.disagreement(name, call(), answer) for name, call in others.items()}
        ms, *theirs = shortest_ms([ours, *others.values()], seconds)
        times = dict(zip(others, theirs))
        row: Row = {"workload": workload.name, "geomops ms": ms, "peers ms": times}
        if times:
            best = min(times, key=times.__getitem__)
            row |= {"fastest peer": best, "its ms": times[best], "times faster": times[best] / ms}
        row["other answers"] = "; ".join(f"{name} {how}" for name, how in differences.items() if how)
        yield row


def in_float64(workloads: Iterable[Workload], seconds: float) -> Iterator[Row]:
    """Peers get the float64 input at the origin, where those that round it are still right."""
    for workload in (workload for workload in workloads if workload.has_float64_row):
        near, far = workload.in_float64((0, 0)), workload.in_float64(UTM)
        others = dict(peers.installed(near))
        narrow, wide, moved = shortest_ms(
            [each.call("cpu") for each in (workload, near, far)], seconds, time.process_time
        )
        theirs = dict(zip(others, shortest_ms([*others.values()], seconds, time.process_time)))
        row: Row = {"workload": workload.name, "float32 ms": narrow, "float64 ms": wide}
        row |= {"in UTM ms": moved} if workload.map_axes else {}
        row |= {"times float32": wide / narrow, "peers ms": theirs}
        if theirs:
            best = min(theirs, key=theirs.__getitem__)
            row |= {"fastest peer": best, "times faster": theirs[best] / wide}
        yield row


def drop_ins(workloads: Iterable[Workload], seconds: float) -> Iterator[Row]:
    torch, packages = import_module("torch"), [import_module(name) for name in ("geomops.torch", "torchvision.ops")]
    for workload in workloads:
        calls = [call for ops in packages if (call := workload.torchvision_call(torch, ops))]
        if calls:
            ours, theirs = shortest_ms(calls, seconds)
            yield {
                "workload": workload.name,
                "geomops ms": ours,
                "torchvision ms": theirs,
                "times faster": theirs / ours,
            }


def _on_two_threads(call: Call) -> Call:
    def threaded() -> None:
        geomops.set_num_threads(2)
        call()
        geomops.set_num_threads(1)

    return threaded


def _starts_a_thread(call: Call) -> bool:
    """A call that does not runs the same code under any limit, and its two times differ only by noise."""
    others = time.process_time() - time.thread_time()
    call()
    return time.process_time() - time.thread_time() - others > 1e-5


def _with_others(workload: Workload, seconds: float) -> Row:
    ours = workload.call("cpu")
    answer = ours()
    calls = {"ours": ours, "threads": _on_two_threads(ours)}
    if workload.bound_by_writing:
        calls["fill"] = lambda: np.empty(answer.nbytes, np.uint8).fill(1)
    if find_spec("torch"):
        calls["torch"] = workload.call("cpu", import_module("torch").from_numpy)
        calls["torch"]()  # the first imports our operators
    times = dict(zip(calls, shortest_ms(list(calls.values()), seconds)))
    ms = times["ours"]
    return {
        "workload": workload.name,
        "times faster on 2 threads": ms / times["threads"] if _starts_a_thread(calls["threads"]) else None,
        "times a fill": ms / times["fill"] if "fill" in times and ms > 2 else None,
        "us more through torch": 1e3 * (times["torch"] - ms) if ms < min(times.get("torch", 0), 0.5) else None,
    }


class _VisibleWorkspace(Library):
    """Takes the workspace from NumPy, where tracemalloc sees it."""

    def run(self, entry: Entry, frame: bytes) -> None:
        held: list[Array] = []

        def allocate(size: int) -> int:
            held.append(np.empty(size, np.uint8))
            return held[0].ctypes.data

        self.launch(entry, frame, allocate, lambda: None)


def _megabytes_beyond_result(workload: Workload) -> float:
    """The peak of what a call allocates, touched or not."""
    call, library = workload.call("cpu"), _VisibleWorkspace(backends.library("cpu").cdll)
    tracemalloc.start()
    try:
        with mock.patch.object(backends.host_place("cpu"), "library", library):
            size = sum(array.nbytes for array in arrays_of(call()))
        return round((tracemalloc.get_traced_memory()[1] - size) / 1e6, 2)
    finally:
        tracemalloc.stop()


def scaling(workloads: Iterable[Workload], seconds: float) -> Iterator[Row]:
    for workload in workloads:
        larger = workload.enlarged(10)
        usual_ms, larger_ms = shortest_ms([workload.call("cpu"), larger.call("cpu")], seconds)
        yield _with_others(workload, seconds) | {
            "times as long at 10x": larger_ms / usual_ms,
            "MB": _megabytes_beyond_result(workload),
            "MB at 10x": _megabytes_beyond_result(larger),
        }


def _by_brute_force(call: Call) -> Call:
    def plain() -> None:
        os.environ["GEOMOPS_CPU_BRUTE_FORCE"] = "1"
        call()
        del os.environ["GEOMOPS_CPU_BRUTE_FORCE"]

    return plain


def _against_brute_force(name: str, variants: dict[float, Workload], seconds: float) -> Row:
    ratios = {}
    for parameter, workload in variants.items():
        call = workload.call("cpu")
        indexed, plain = shortest_ms([call, _by_brute_force(call)], seconds / 4)
        ratios[parameter] = indexed / plain
    worst = max(ratios, key=ratios.__getitem__)
    return {"workload": name, "best": min(ratios.values()), "worst": ratios[worst], "worst at": f"{worst:g}"}


def indexes(seconds: float) -> Iterator[Row]:
    """Time with the spatial indexes over time without them, across radii or IoU thresholds."""
    for operator in OPERATORS:
        for name, variants in getattr(operator, "awkward", lambda rng: ())(np.random.default_rng(0)):
            yield _against_brute_force(name, variants, seconds)


def distorted(seconds: float) -> Iterator[Row]:
    for operator in OPERATORS:
        for usual, odd in getattr(operator, "distorted", lambda rng: ())(np.random.default_rng(0)):
            usual_ms, ms = shortest_ms([usual.call("cpu"), odd.call("cpu")], seconds, time.process_time)
            yield {"workload": odd.name, "usual ms": usual_ms, "ms": ms, "times usual": ms / usual_ms}
