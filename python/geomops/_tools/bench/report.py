"""Timing, progress and tables."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Sequence
from typing import Any, Callable

from geomops._tools.bench.workload import Call

# Keys are column headings. A row may lack some.
Row = dict[str, Any]


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def shortest_ms(calls: Sequence[Call], seconds: float, clock: Callable[[], float] = time.perf_counter) -> list[float]:
    """Each call's shortest time. They take turns, so that a busy spell on the machine does not fall on one alone."""
    turns = 3
    best = [math.inf] * len(calls)
    for _ in range(turns):
        for index, call in enumerate(calls):
            if index and seconds < best[index] < math.inf and best[index] > 3 * min(best[1:], default=math.inf):
                continue  # slow, and far behind another peer
            deadline = clock() + seconds / turns
            while True:
                start = clock()
                call()
                end = clock()
                best[index] = min(best[index], end - start)
                if end >= deadline:
                    break
    return [1e3 * duration for duration in best]


def markdown(rows: Sequence[Row]) -> str:
    """A table that also lines up in a terminal. Details that are not plain values are left to the JSON."""
    columns = list({key: None for row in rows for key, value in row.items() if not isinstance(value, dict)})
    lines = [columns, *([cell(row.get(column)) for column in columns] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 99.95 else f"{value:.3g}"
    return "" if value is None else str(value)
