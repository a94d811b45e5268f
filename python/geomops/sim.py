"""Time estimates from the simulator. They come from a model of the chip, not from hardware."""

from __future__ import annotations

import ctypes
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from geomops._runtime import backends

__all__ = ["Launch", "Profile", "profile"]

_PIPES = ("S", "V", "MTE2", "MTE3")
_HBM_BOUND = 0.8


@dataclass(frozen=True)
class Launch:
    """The estimate for one kernel launch. Pipes and conflicts are those of its slowest core."""

    kernel: str
    chip: str
    microseconds: float
    """From the end of the launch before it to the end of its slowest core."""
    slow_gather_microseconds: float
    """The same, with the slowest published figure for GatherMask."""
    slow_scalar_microseconds: float | None
    """The same, with a cycle for each host instruction of the kernel's own code. None if it was not counted."""
    core_microseconds: list[float]
    pipe_microseconds: dict[str, float]
    """How long each of S, V, MTE2 and MTE3 is busy."""
    conflict_microseconds: float
    """The part of V's time that bank conflicts add."""
    global_bytes: int
    hbm_microseconds: float
    """The time, at full bandwidth, of the traffic that passes the L2 cache and reaches HBM."""
    _slices: list[tuple[str, str, str, int, float, float]] = field(repr=False)

    @property
    def bottleneck(self) -> str:
        """The busiest pipe, or "HBM" if bandwidth limits the copies, or "launch" if starting takes longer."""
        busiest = max(_PIPES, key=self.pipe_microseconds.__getitem__)
        if self.microseconds - max(self.core_microseconds) > self.pipe_microseconds[busiest]:
            return "launch"
        if busiest.startswith("MTE") and self.hbm_microseconds >= _HBM_BOUND * self.pipe_microseconds[busiest]:
            return "HBM"
        return busiest


@dataclass
class Profile:
    """The launches that ran during a `with profile()` block. It is filled in when the block ends."""

    launches: list[Launch] = field(default_factory=list)
    _no_estimate: str = field(default="", repr=False)

    @property
    def microseconds(self) -> float:
        """The estimated time of all launches, one after another."""
        return sum(launch.microseconds for launch in self._estimated())

    @property
    def slow_gather_microseconds(self) -> float:
        """The same, with the slowest published figure for GatherMask."""
        return sum(launch.slow_gather_microseconds for launch in self._estimated())

    def _estimated(self) -> list[Launch]:
        if self._no_estimate:
            raise RuntimeError(self._no_estimate)
        return self.launches

    @property
    def slow_scalar_microseconds(self) -> float | None:
        """The same, with a cycle for each host instruction of kernel code. None if some kernel was not counted."""
        times = [launch.slow_scalar_microseconds for launch in self._estimated()]
        return None if None in times else sum(filter(None, times))

    def __str__(self) -> str:
        if self._no_estimate:
            return self._no_estimate
        if not self.launches:
            return 'No kernel ran on the simulator. Pass backend="sim", and read the profile after its block ends.'
        width = max(len(launch.kernel) for launch in self.launches)
        shares = "".join(f"{name:>7}" for name in (*_PIPES, "HBM", "banks", "even"))
        total = self.slow_scalar_microseconds
        scalar = "scalar code was not counted" if total is None else f"{total:.1f} us if scalar code is slow"
        lines = [
            f"Estimated for {self.launches[0].chip}: {self.microseconds:.1f} us"
            f" ({self.slow_gather_microseconds:.1f} us if GatherMask is slow; {scalar})",
            f"{'kernel':<{width}} {'us':>9} {'slow S':>9} {'cores':>6}{shares}  bottleneck",
        ]
        for launch in self.launches:
            cores = launch.core_microseconds
            times = [launch.pipe_microseconds[pipe] for pipe in _PIPES]
            times += [launch.hbm_microseconds, launch.conflict_microseconds, sum(cores) / len(cores)]
            shares = "".join(f"{time / max(cores):>7.0%}" for time in times)
            slow = "-" if launch.slow_scalar_microseconds is None else f"{launch.slow_scalar_microseconds:.1f}"
            lines.append(
                f"{launch.kernel:<{width}} {launch.microseconds:>9.1f} {slow:>9} {len(cores):>6}{shares}"
                f"  {launch.bottleneck}"
            )
        return "\n".join(lines)

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes a JSON trace for Perfetto: every core's span, and the first 20,000 calls of each slowest core."""
        groups = {1: ["launches"], 2: list(_PIPES)}
        groups[3] = [
            f"core {core}" for core in range(max((len(x.core_microseconds) for x in self.launches), default=0))
        ]
        events: list[dict[str, Any]] = []
        for (group, tracks), title in zip(groups.items(), ("stream (estimated)", "slowest core", "cores")):
            events.append({"ph": "M", "name": "process_name", "pid": group, "args": {"name": title}})
            for track, name in enumerate(tracks):
                events.append(
                    {
                        "ph": "M",
                        "name": "thread_name",
                        "pid": group,
                        "tid": 1000 * group + track,
                        "args": {"name": name},
                    }
                )

        def add(group: int, track: int, name: str, begin: float, end: float, **args: str) -> None:
            # Perfetto drops a slice that overlaps its neighbour, and may read a start as a nanosecond earlier.
            first, last = round(begin, 3), round(end, 3)
            duration = max(round(last - first - 0.001, 3), 0.0)
            place = {"pid": group, "tid": 1000 * group + track}
            events.append({"ph": "X", "name": name, **place, "ts": first, "dur": duration, "args": args})

        now = 0.0
        for launch in self._estimated():
            start = now + launch.microseconds - max(launch.core_microseconds)
            add(1, 0, launch.kernel, now, now + launch.microseconds, bottleneck=launch.bottleneck)
            for pipe, call, file, line, begin, end in launch._slices:
                add(2, _PIPES.index(pipe), call, start + begin, start + end, source=f"{file}:{line}")
            for core, time in enumerate(launch.core_microseconds):
                add(3, core, launch.kernel, start, start + time)
            now += launch.microseconds
        Path(path).write_text(json.dumps({"traceEvents": events}), encoding="utf-8")


@contextmanager
def profile() -> Iterator[Profile]:
    """Estimates the time of every launch that the simulator runs during the block, on any thread.

    >>> with geomops.sim.profile() as p:
    ...     geomops.iou(boxes, boxes, backend="sim")
    >>> print(p)
    """
    library = backends.library("sim").cdll
    start = ctypes.CFUNCTYPE(ctypes.c_void_p)(("geomopsSimProfileStart", library))
    stop = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_void_p)(("geomopsSimProfileStop", library))
    result = Profile()
    handle = start()
    try:
        yield result
    finally:
        text = stop(handle)
    if text is None:
        raise MemoryError("the simulator had no memory for the profile")
    for launch in json.loads(text):
        if isinstance(launch, str):
            result._no_estimate = f"Time is estimated for Atlas A2 and A3 only, and a kernel ran on the {launch}."
        else:
            result.launches.append(Launch(**launch))
