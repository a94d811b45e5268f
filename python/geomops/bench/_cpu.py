"""The cpu back end's tables. Times are of whole Python calls, on one thread unless a column says otherwise."""

from __future__ import annotations

import os
import tracemalloc
from collections.abc import Iterable, Iterator
from importlib import import_module
from importlib.util import find_spec

import numpy as np

import geomops
from geomops.bench import _peers
from geomops.bench._awkward import CLOUDS, SCENES
from geomops.bench._report import Row, shortest_ms
from geomops.bench._workloads import BallQuery, Call, Iou, Nms, Workload


def beside_peers(workloads: Iterable[Workload], seconds: float) -> Iterator[Row]:
    for workload in workloads:
        ours, peers = workload.call("cpu"), dict(_peers.installed(workload))
        answer = ours()
        differences = {name: _peers.disagreement(workload, name, call(), answer) for name, call in peers.items()}
        ms, *others = shortest_ms([ours, *peers.values()], seconds)
        times = dict(zip(peers, others))
        row: Row = {"workload": workload.name, "geomops ms": ms, "peers ms": times}
        if times:
            best = min(times, key=times.__getitem__)
            row |= {"fastest peer": best, "its ms": times[best], "times faster": times[best] / ms}
        row["other answers"] = "; ".join(f"{name} {how}" for name, how in differences.items() if how)
        yield row


def _on_two_threads(call: Call) -> Call:
    def threaded() -> None:
        geomops.set_num_threads(2)
        call()
        geomops.set_num_threads(1)

    return threaded


def _with_others(workload: Workload, seconds: float) -> Row:
    ours = workload.call("cpu")
    answer = ours()
    calls = {"ours": ours, "threads": _on_two_threads(ours)}
    if isinstance(workload, Iou) and not workload.aligned:
        calls["fill"] = lambda: np.empty(answer.nbytes, np.uint8).fill(1)
    if find_spec("torch"):
        calls["torch"] = workload.call("cpu", import_module("torch").from_numpy)
    times = dict(zip(calls, shortest_ms(list(calls.values()), seconds)))
    ms = times["ours"]
    return {
        "workload": workload.name,
        "times faster on 2 threads": ms / times["threads"] if ms > 0.5 else None,
        "times a fill": ms / times["fill"] if "fill" in times and ms > 2 else None,
        "us more through torch": 1e3 * (times["torch"] - ms) if "torch" in times and ms < 0.5 else None,
    }


def _megabytes_beyond_result(call: Call) -> float:
    """The peak of what a call allocates, touched or not. All of that goes through NumPy, which tracemalloc sees."""
    tracemalloc.start()
    try:
        size: int = call().nbytes
        return (tracemalloc.get_traced_memory()[1] - size) / 1e6
    finally:
        tracemalloc.stop()


def scaling(workloads: Iterable[Workload], seconds: float) -> Iterator[Row]:
    for workload in workloads:
        usual, larger = workload.call("cpu"), workload.enlarged(10).call("cpu")
        usual_ms, larger_ms = shortest_ms([usual, larger], seconds)
        yield _with_others(workload, seconds) | {
            "times as long at 10x": larger_ms / usual_ms,
            "MB": round(_megabytes_beyond_result(usual), 2),
            "MB at 10x": round(_megabytes_beyond_result(larger), 2),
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
    rng = np.random.default_rng(0)
    for name, cloud in CLOUDS.items():
        points = cloud(rng, 20_000).astype(np.float32)[None]
        radii = 1e-20, 0.01, 0.5, 2, 3, 5, 1e6
        variants: dict[float, Workload] = {r: BallQuery(name, points, points[:, ::10], r, 32) for r in radii}
        yield _against_brute_force(f"ball query, {name}", variants, seconds)
    for name, scene in SCENES.items():
        boxes, scores = scene(rng, 5000).astype(np.float32), rng.random((1, 5000), np.float32)
        variants = {t: Nms(name, boxes, scores, t) for t in (0, 0.05, 0.2, 0.5, 0.9, 0.99, 1)}
        yield _against_brute_force(f"NMS, {name}", variants, seconds)
