"""Counts the calls of the functions that geomops has replaced."""

from __future__ import annotations

import contextlib
import mmap
import os
import tempfile
import textwrap
import threading
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

FOLDER_VARIABLE = "GEOMOPS_RUN_REPORT"
SERVED = ""  # in the place of a reason
_DIGITS = 19
_LINE_WIDTH = 100


class Calls(NamedTuple):
    """How many calls of a function geomops served, and how many it left to the original, for each reason."""

    served: int
    left: dict[str, int]


class Report(dict[str, Calls]):
    """The `Calls` of each replaced function, by its full name. It prints as a table."""

    def __repr__(self) -> str:
        called = {name: calls for name, calls in self.items() if calls.served or calls.left}
        width = max(map(len, ["function", *called]))
        lines = [f"{'function':{width}}  {'served':>8}  {'left':>8}  why left"] if called else []
        for name, (served, left) in called.items():
            why = "; ".join(f"{reason} ({count})" for reason, count in left.items())
            lines.append(f"{name:{width}}  {served:8}  {sum(left.values()):8}  {why}".rstrip())
        if idle := [name for name in self if name not in called]:
            lines += textwrap.wrap("never called: " + ", ".join(idle), _LINE_WIDTH, subsequent_indent="  ")
        return "\n".join(lines) or "no function was replaced"


class _Tally:
    """One process's counts. For `geomops run --report` they are mirrored in a mapped file, as lines of count, name
    and reason: workers are often killed, or leave without running exit handlers."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        self.lock = threading.Lock()
        self._folder = os.environ.get(FOLDER_VARIABLE)
        self._path = ""
        self._offsets: dict[tuple[str, str], int] = {}

    def add(self, key: tuple[str, str], calls: int) -> None:
        with self.lock:
            self.counts[key] += calls
            if self._folder:
                with contextlib.suppress(OSError):  # a process may outlive the command, and so the folder
                    self._mirror(key)

    def _mirror(self, key: tuple[str, str]) -> None:
        if not self._path:
            descriptor, self._path = tempfile.mkstemp(dir=self._folder)
            os.close(descriptor)
        if key not in self._offsets:
            with open(self._path, "a+b", buffering=0) as file:
                offset = file.tell()
                file.write("\t".join(["0" * _DIGITS, *key]).encode() + b"\n")
                self._view = mmap.mmap(file.fileno(), 0)
            self._offsets[key] = offset
        self._view[self._offsets[key] : self._offsets[key] + _DIGITS] = b"%0*d" % (_DIGITS, self.counts[key])


_tally = _Tally()


def _start_afresh() -> None:
    """A forked process has its parent's replacements, but not its calls."""
    global _tally
    inherited, _tally = _tally, _Tally()
    _tally.counts.update({(name, SERVED): 0 for name, _ in inherited.counts})


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


def enrol(name: str) -> None:
    """Lists a function, even if it is never called."""
    _tally.add((name, SERVED), 0)


def count(name: str, reason: str) -> None:
    _tally.add((name, reason), 1)


def report() -> Report:
    """For each function that geomops has replaced in this process: the calls served, those left to the original, and
    why. Print it, or index it by a function's name.

    A compiled or captured call counts when it is traced, and not each time that it runs.
    """
    with _tally.lock:
        return _summed(_tally.counts.items())


def gather(folder: Path) -> tuple[Report, int]:
    """The sum over all processes that wrote to the folder, and how many of them made a call."""
    rows, callers = [], 0
    for path in folder.iterdir():
        lines = [line.split("\t") for line in path.read_text("utf-8").split("\n")[:-1]]
        rows += [((name, reason), int(calls)) for calls, name, reason in lines]
        callers += any(int(calls) for calls, *_ in lines)
    return _summed(rows), callers


def _summed(rows: Iterable[tuple[tuple[str, str], int]]) -> Report:
    functions: dict[str, Counter[str]] = {}
    for (name, reason), calls in sorted(rows):
        functions.setdefault(name, Counter())[reason] += calls
    return Report({name: Calls(reasons.pop(SERVED, 0), dict(reasons)) for name, reasons in functions.items()})
