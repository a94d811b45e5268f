"""`geomops check`: a conformance set, small enough to run anywhere, against the NumPy back end."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from typing import Any, Callable

import numpy as np
from numpy.random import Generator

from geomops._tools.cases import OPERATORS
from geomops._tools.compare import division_ulps, first_difference
from geomops._tools.scenes import Cases

Call = Callable[..., Any]  # lacks only its back end
Trial = tuple[str, Call, Any]  # with its expected result
_INEXACT = {name for operator in OPERATORS for name in getattr(operator, "INEXACT", ())}


def run(backend: str) -> int:
    """Prints a line for each operator and for each failure. Returns the number of failures."""
    start, total, failures = time.perf_counter(), 0, 0
    for group, cases in _groups(backend):
        print(f"  {group:20}", end="", flush=True)
        reports = []
        for description, call, expected in cases:
            # A known answer is described by its function's name, and any other case is grouped under it.
            ulps = division_ulps(backend) if _INEXACT & {group, description} else 0
            failure = _failure(call, backend, expected, ulps)
            print("F" if failure else ".", end="", flush=True)
            if failure:
                reports.append(f"    FAILED {group}, {description}: {failure}")
            total += 1
        print("", *reports, sep="\n")
        failures += len(reports)
    print(f"  {total - failures} of {total} cases passed in {time.perf_counter() - start:.1f} s")
    return failures


def _failure(call: Call, backend: str, expected: Any, ulps: int) -> str | None:
    try:
        return first_difference(call(backend=backend), expected, ulps)
    except (MemoryError, RuntimeError, ValueError) as error:
        return f"{type(error).__name__}: {error}"


def _groups(backend: str) -> Iterator[tuple[str, Iterable[Trial]]]:
    yield "known answers", [(name, *known) for each in OPERATORS for name, known in each.KNOWN_ANSWERS.items()]
    if backend != "numpy":  # which the rest would only compare with itself
        for operator in OPERATORS:
            yield from ((name, _with_numpy_results(cases)) for name, cases in operator.CHECKS.items())


def _with_numpy_results(cases: Callable[[Generator], Cases]) -> Iterator[Trial]:
    for description, call in cases(np.random.default_rng(0)):
        yield description, call, call(backend="numpy")
