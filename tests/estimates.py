"""The simulator's estimate for each benchmark row is held in tests/<operator>/estimates.txt.

After tuning a kernel or adding a row, rewrite that table, and read the difference in git:

    python tests/estimates.py OPERATOR [REGEX]
"""

import functools
import os
import re
import sys
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import geomops
from geomops._tools.bench.workload import Source
from geomops._tools.cases import OPERATORS
from support.builds import DATA

CASES = {package.__name__.rpartition(".")[2]: package for package in OPERATORS}
HEADING = "# Estimated microseconds, the test run that checks them, and the row. tests/estimates.py rewrites this.\n"
QUICK_SECONDS, SLOW_SECONDS = 0.3, 3  # the most that a new row may take to simulate, for each of those runs


class Row(NamedTuple):
    microseconds: float
    run: str
    """quick, slow or exhaustive."""


def path_of(operator):
    return Path(__file__).parent / operator / "estimates.txt"


def table(operator):
    lines = path_of(operator).read_text().splitlines()[1:] if path_of(operator).exists() else []
    return {name: Row(float(value), run) for value, run, name in (line.split(maxsplit=2) for line in lines)}


@functools.lru_cache(maxsize=2)
def workloads(operator, real):
    """By name. The real ones need the data, and take longer to prepare."""
    every = CASES[operator].workloads(Source(folder=DATA if real else None))
    return {workload.name: workload for workload in every}


def estimate(workload):
    """For the default chip, whatever the environment asks for."""
    call = workload.call("sim")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GEOMOPS_SIM_")}
    with mock.patch.dict(os.environ, environment, clear=True), geomops.sim.profile() as profile:
        call()
    return profile.microseconds


def rewrite(operator, pattern=""):
    old, present = table(operator), workloads(operator, DATA.exists())
    rows = {} if DATA.exists() else dict(old)
    for name, workload in present.items():
        if name in old and not re.search(pattern, name):
            rows[name] = old[name]
            continue
        start = time.process_time()
        microseconds = estimate(workload)
        seconds = time.process_time() - start
        quick = seconds < QUICK_SECONDS and name in workloads(operator, False)
        run = "quick" if quick else "slow" if seconds < SLOW_SECONDS else "exhaustive"
        rows[name] = Row(microseconds, old[name].run if name in old else run)
        before = f"{old[name].microseconds:.2f}" if name in old else "new"
        print(f"{before:>9} -> {microseconds:9.2f} us  {name} (simulated in {seconds:.1f} s)")
    lines = (f"{row.microseconds:9.2f}  {row.run:10}  {name}\n" for name, row in rows.items())
    path_of(operator).write_text(HEADING + "".join(lines))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or sys.argv[1] not in CASES:
        sys.exit(f"{__doc__}\nOPERATOR is one of {', '.join(CASES)}.")
    rewrite(*sys.argv[1:])
