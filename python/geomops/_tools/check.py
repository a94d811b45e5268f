"""`geomops check`: a conformance set, small enough to run anywhere, against the NumPy back end."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Callable

import numpy as np
from numpy.random import Generator

from geomops._runtime import backends
from geomops._runtime.aclnn import UnsupportedError
from geomops._tools.cases import OPERATORS
from geomops._tools.chips import beyond_promise, division_ulps
from geomops._tools.compare import COMPOUND_SLACK, first_difference
from geomops._tools.scenes import Cases

Call = partial[Any]  # lacks only its back end
Trial = tuple[str, Call, Any]  # with its expected result
_INEXACT = {name for operator in OPERATORS for name in getattr(operator, "INEXACT", ())}
_COMPOUND = {name for operator in OPERATORS for name in getattr(operator, "COMPOUND", ())}


class _NotPromisedError(Exception):
    """The chip lacks the operator or the type, or would saturate."""


def run(backend: str) -> int:
    """Prints a line for each operator and for each failure. Returns the number of failures."""
    start, total, failures = time.perf_counter(), 0, 0
    skipped: Counter[str] = Counter()
    for group, cases in _groups(backend):
        print(f"  {group:22}", end="", flush=True)
        reports = []
        for description, call, expected in cases:
            # A known answer is described by its function's name, and any other case is grouped under it.
            ulps = division_ulps(backend) if (_INEXACT | _COMPOUND) & {group, description} else 0
            slack = ulps * COMPOUND_SLACK if _COMPOUND & {group, description} else 0
            try:
                failure = _failure(call, backend, expected, ulps, slack)
            except _NotPromisedError as reason:
                skipped[str(reason)] += 1
                print("s", end="", flush=True)
                continue
            print("F" if failure else ".", end="", flush=True)
            if failure:
                reports.append(f"    FAILED {group}, {description}: {failure}")
            total += 1
        print("", *reports, sep="\n")
        failures += len(reports)
    print(f"  {total - failures} of {total} cases passed in {time.perf_counter() - start:.1f} s")
    for why, count in skipped.items():
        print(f"  {count} skipped: {why}")
    return failures


def _failure(call: Call, backend: str, expected: Any, ulps: int, slack: float) -> str | None:
    results = expected if isinstance(expected, tuple) else (expected,)
    if reason := beyond_promise(backends.chip(backend), [*call.args, *call.keywords.values(), *results]):
        raise _NotPromisedError(reason)
    try:
        return first_difference(call(backend=backend), expected, ulps, slack)
    except UnsupportedError as error:
        raise _NotPromisedError(str(error).partition("GetWorkspaceSize: ")[2]) from None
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
