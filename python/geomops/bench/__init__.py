"""`geomops bench`: one set of workloads, timed on the CPU, estimated on the simulator, or timed on a card."""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import platform
import re
from collections.abc import Iterator
from importlib.metadata import distributions, version
from pathlib import Path

import geomops
from geomops import _backends
from geomops.bench import _cpu, _npu, _peers, _sim
from geomops.bench._report import Row, markdown, progress
from geomops.bench._workloads import DATA_FILES, workloads

__all__ = ["main"]

_TITLES = {
    "peers": "Whole calls on one thread, beside the fastest installed peer",
    "scaling": "Threads, overheads, and ten times the size; MB is memory beyond inputs and result",
    "indexes": "Time with the spatial indexes over time by vectorised brute force",
    "sim": "Estimates from the simulator, not measurements",
    "npu": "Device time between events",
}


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="geomops bench", description=__doc__)
    add = parser.add_argument
    add("--backend", choices=["cpu", "sim", "npu"], default="cpu")
    add("--data", type=Path, metavar="DIR", help="add the real workloads, from the .npz files in this folder")
    add("--only", metavar="REGEX", help="the workloads to run (default: all; on sim, those with a target)")
    add("--all-tables", action="store_true", help="on cpu, add threads, overheads, memory, scaling and awkward inputs")
    add("--seconds", type=float, default=0.4, help="how long to repeat each call (default: %(default)s)")
    add("--json", type=Path, metavar="FILE", help="also write the tables to this file")
    options = parser.parse_args(argv)
    if options.only is None:
        with_target = "|".join(f"^{re.escape(name)}$" for name in _sim.TARGET_MICROSECONDS)
        options.only = with_target if options.backend == "sim" else ""
    if not 0 <= options.seconds <= 3600:
        parser.error(f"--seconds must be within [0, 3600], got {options.seconds}")
    if options.data and (missing := [name for name in DATA_FILES if not (options.data / f"{name}.npz").is_file()]):
        parser.error(f"{options.data} lacks these .npz files: {', '.join(missing)}")
    try:
        if next(workloads(options.only, options.data), None) is None:
            parser.error(f"no workload matches {options.only!r}{'' if options.data else '; real ones need --data'}")
        if options.json:
            options.json.touch()  # fail now, not after the run
    except re.error as error:
        parser.error(f"--only must be a regular expression: {error}")
    except OSError as error:
        parser.error(str(error))
    return options


def _machine() -> str:
    level = _backends.library("cpu").cdll.geomopsCpuLevel
    level.restype = ctypes.c_char_p
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, level {level().decode()}"
    packages = ", ".join(f"{name} {version(name)}" for name in _peers.PACKAGES if any(distributions(name=name)))
    return f"{cpu}.\nPython {platform.python_version()}, {packages}."


def _tables(options: argparse.Namespace) -> dict[str, Iterator[Row]]:
    chosen = workloads(options.only, options.data)
    if options.backend == "sim":
        return {"sim": _sim.estimates(chosen)}
    if options.backend == "npu":
        return {"npu": _npu.on_device(chosen, options.seconds)}
    _peers.configure()
    geomops.set_num_threads(1)
    tables = {"peers": _cpu.beside_peers(chosen, options.seconds)}
    if options.all_tables:
        tables["scaling"] = _cpu.scaling(workloads(options.only, options.data), options.seconds)
        tables["indexes"] = _cpu.indexes(options.seconds)
    return tables


def main(argv: list[str]) -> int:
    options = _parse(argv)
    _backends.library(options.backend)  # says why, if it is missing
    machine = _machine()
    print(f"Host: {machine}")
    tables: dict[str, list[Row]] = {}
    for name, rows in _tables(options).items():
        tables[name] = []
        for row in rows:
            tables[name].append(row)
            progress(f"{name}: {row['workload']}")
        print(f"\n{_TITLES[name]}\n\n{markdown(tables[name])}", flush=True)
    if options.json:
        options.json.write_text(json.dumps({"host": machine, "tables": tables}, indent=1) + "\n")
    return 0
