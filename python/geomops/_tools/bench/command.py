"""`geomops bench`: one set of workloads, timed on the CPU, estimated on the simulator, or timed on a card."""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
from collections.abc import Iterator
from importlib.metadata import distributions, version
from importlib.util import find_spec
from pathlib import Path

import geomops
from geomops._runtime import backends
from geomops._tools.bench import cpu, npu, peers, sim
from geomops._tools.bench.report import Row, markdown, progress
from geomops._tools.bench.workload import Source, Workload
from geomops._tools.cases import OPERATORS

_TITLES = {
    "peers": "Whole calls on one thread, beside the fastest installed peer",
    "drop-ins": "The drop-ins of geomops.torch on CPU tensors, beside torchvision's own functions",
    "float64": "The processor's time for float64 on one thread, beside float32 and the fastest installed peer",
    "scaling": "Threads, overheads, and ten times the size; MB is memory beyond inputs and result",
    "indexes": "Time with the spatial indexes over time by vectorised brute force",
    "distorted": "The processor's time for distorted input, beside that for usual input of the same size",
    "sim": "Estimates from the simulator, not measurements",
    "npu": "Device time between events",
}


def workloads(pattern: str, data: Path | None) -> Iterator[Workload]:
    """Those whose names hold the regular expression, whatever the case."""
    source = Source(pattern, data)
    for operator in OPERATORS:
        yield from (workload for workload in operator.workloads(source) if source.wants(workload.name))


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="geomops bench", description=__doc__)
    add = parser.add_argument
    add("--backend", choices=["cpu", "sim", "npu"], default="cpu")
    add("--data", type=Path, metavar="DIR", help="add the real workloads, from the .npz files in this folder")
    add("--only", metavar="REGEX", default="", help="the workloads to run (default: all)")
    add("--all-tables", action="store_true", help="on cpu, add threads, overheads, memory, scaling and odd inputs")
    add("--float64", action="store_true", help="on cpu, time the workloads in float64 instead, beside float32")
    add("--seconds", type=float, default=0.4, help="how long to repeat each call (default: %(default)s)")
    add("--json", type=Path, metavar="FILE", help="also write the tables to this file")
    options = parser.parse_args(argv)
    if not 0 <= options.seconds <= 3600:
        parser.error(f"--seconds must be within [0, 3600], got {options.seconds}")
    try:
        options.workloads = list(workloads(options.only, options.data))
        if not options.workloads:
            parser.error(f"no workload matches {options.only!r}{'' if options.data else '; real ones need --data'}")
        if options.json:  # fail now, not after the run, and leave no empty file if the run fails
            existed = options.json.exists()
            options.json.open("a").close()
            if not existed:
                options.json.unlink()
    except re.error as error:
        parser.error(f"--only must be a regular expression: {error}")
    except (OSError, ValueError) as error:
        parser.error(str(error))
    return options


def _machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, level {backends.cpu_level()}"
    packages = ", ".join(f"{name} {version(name)}" for name in peers.PACKAGES if any(distributions(name=name)))
    return f"{processor}.\nPython {platform.python_version()}, {packages}."


def _tables(options: argparse.Namespace) -> dict[str, Iterator[Row]]:
    chosen = options.workloads
    if options.backend == "sim":
        return {"sim": sim.estimates(chosen)}
    if options.backend == "npu":
        return {"npu": npu.on_device(chosen, options.seconds)}
    peers.configure()
    geomops.set_num_threads(1)
    if options.float64:
        return {"float64": cpu.in_float64(chosen, options.seconds)}
    tables = {"peers": cpu.beside_peers(chosen, options.seconds)}
    if find_spec("torchvision"):
        tables["drop-ins"] = cpu.drop_ins(chosen, options.seconds)
    if options.all_tables:
        tables["distorted"] = cpu.distorted(options.seconds)
        tables["scaling"] = cpu.scaling(chosen, options.seconds)
        tables["indexes"] = cpu.indexes(options.seconds)
    return tables


def main(argv: list[str]) -> int:
    options = _parse(argv)
    backends.library(options.backend)  # says why, if it is missing
    machine = _machine()
    print(f"Host: {machine}")
    tables: dict[str, list[Row]] = {}
    for name, rows in _tables(options).items():
        tables[name] = []
        for row in rows:
            tables[name].append(row)
            progress(f"{name}: {row['workload']}")
        if tables[name]:
            print(f"\n{_TITLES[name]}\n\n{markdown(tables[name])}", flush=True)
    if options.json:
        options.json.write_text(json.dumps({"host": machine, "tables": tables}, indent=1) + "\n")
    return 0
