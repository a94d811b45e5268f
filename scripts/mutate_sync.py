#!/usr/bin/env python3
"""Removes each synchronisation of the kernels in turn, and fails unless the simulator catches every removal.

One build, in build/mutants, holds all mutants: there each synchronising statement first asks whether it is the
removed one. A pytest plugin then repeats each test for the living mutants that it reaches.
Other arguments go to pytest, in place of the operators' suites.
"""

from __future__ import annotations

import argparse
import copy
import ctypes
import inspect
import json
import os
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Generator
from pathlib import Path

import numpy as np
import pytest

REPO = Path(__file__).resolve().parents[1]
WORK = REPO / "build" / "mutants"
SITES = WORK / "sites.json"
SOURCES = ["CMakeLists.txt", "LICENSE", "acl_shim", "cmake", "op_common", "op_host", "op_kernel", "op_sim", "python"]
SUITES = sorted(str(path.parent) for path in REPO.glob("tests/*/samples.py"))

SYNCHRONISATION = re.compile(r"(\b(Sync|PipeBarrier|SetFlag|WaitFlag)<[\w:]+>|\b\w+\.(EnQue|FreeTensor))\([^;\n]*\);")
# What is left of a synchronisation that is written in a way that the pattern above does not take.
MISSED = re.compile(r"\b(Sync|PipeBarrier|SetFlag|WaitFlag)<|\b(EnQue|FreeTensor)[(<]")
SWITCH = """
extern "C" {{
[[gnu::weak]] int geomopsRemovedSync = -1;
[[gnu::weak]] bool geomopsReachedSyncs[{count}];
}}
inline bool Keeps(int site) {{
  geomopsReachedSyncs[site] = true;
  return site != geomopsRemovedSync;
}}
#line 1
"""


def run(*command: str | Path) -> str:
    environment = {**os.environ, "CCACHE_BASEDIR": str(WORK)}
    return subprocess.run(command, cwd=WORK, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def kernel_files(arch: str, source: Path) -> set[Path]:
    """The source and all that it includes for one family, as the preprocessor finds it, apart from the simulator."""
    flags = ["-std=c++17", f"-D__NPU_ARCH__={arch}", "-I.", "-isystem", "op_sim/include"]
    rule = run("c++", "-MM", *flags, "-xc++", source.relative_to(WORK))
    return {WORK / word for word in rule.split() if word != "\\" and not word.endswith(":")}


def instrument(file: Path, sites: list[str]) -> None:
    """Puts each synchronisation under the switch, and appends its description to `sites`."""
    text = file.read_text()

    def place(match: re.Match[str]) -> str:
        return f"{file.relative_to(WORK)}:{len(match.string[: match.end()].splitlines())}"

    def guard(match: re.Match[str]) -> str:
        sites.append(f"{place(match)}: {match[0]}")
        return f"Keeps({len(sites) - 1}) ? static_cast<void>({match[0][:-1]}) : void();"

    if missed := MISSED.search(SYNCHRONISATION.sub("", re.sub("//.*", "", text))):
        sys.exit(f"{place(missed)}: write this synchronisation as a plain statement on one line, so it can be removed")
    file.write_text(SYNCHRONISATION.sub(guard, text))


def build() -> None:
    for name in SOURCES:
        if (REPO / name).is_dir():
            shutil.rmtree(WORK / name, ignore_errors=True)
            shutil.copytree(REPO / name, WORK / name)
        else:
            WORK.mkdir(parents=True, exist_ok=True)
            shutil.copy2(REPO / name, WORK)
    run("cmake", "-B", "build", "-DGEOMOPS_BACKENDS=sim")
    builds = [line.split(" ", 1) for line in (WORK / "build" / "op_kernel" / "sources.txt").read_text().splitlines()]
    sources = {Path(source) for _, source in builds}
    sites: list[str] = []
    for file in sorted({file for arch, source in builds for file in kernel_files(arch, Path(source))}):
        instrument(file, sites)
    SITES.write_text(json.dumps(sites))
    for source in sources:
        source.write_text(SWITCH.format(count=len(sites)) + source.read_text())
    run("cmake", "--build", "build", "--parallel", str(os.cpu_count()))
    run("cmake", "--install", "build", "--prefix", "python/geomops")


class Mutator:
    """The pytest plugin. Only a report from the simulator kills a mutant."""

    def __init__(self, only: str) -> None:
        library = ctypes.CDLL(str(WORK / "python" / "geomops" / "lib" / "libgeomops_sim.so"))
        self.sites: list[str] = json.loads(SITES.read_text())
        self.removed = ctypes.c_int.in_dll(library, "geomopsRemovedSync")
        self.reached = (ctypes.c_bool * len(self.sites)).in_dll(library, "geomopsReachedSyncs")
        self.tries = {index: 0 for index, site in enumerate(self.sites) if re.search(only, site)}
        """For each living mutant, how many tests it has survived."""

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, object, object]:
        test = pyfuncitem.obj
        arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}
        generators = {name: copy.deepcopy(x) for name, x in arguments.items() if isinstance(x, np.random.Generator)}
        ctypes.memset(self.reached, 0, len(self.sites))
        result = yield
        for site in [site for site in self.tries if self.reached[site]]:
            self.tries[site] += 1
            self.removed.value = site
            try:
                test(**{**arguments, **copy.deepcopy(generators)})
            except RuntimeError as error:
                if not re.search(r"kernel \S+, core \d+", str(error)):
                    raise
                del self.tries[site]
            finally:
                self.removed.value = -1
        return result

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        # Neighbouring tests take the same paths, so a mixed order reaches every mutant sooner.
        random.Random(0).shuffle(items)
        items.sort(key=lambda item: "kernel_loops" not in item.nodeid)  # those are written to reach every path

    def pytest_runtest_setup(self) -> None:
        if not self.tries:
            pytest.exit("no mutant is left", returncode=0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", default="", metavar="REGEX", help="remove only those whose FILE:LINE matches")
    options, tests = parser.parse_known_args()
    build()
    sys.path.insert(0, str(WORK / "python"))
    mutator = Mutator(options.only)
    if not (removals := len(mutator.tries)):
        sys.exit(f"no synchronisation matches {options.only}")
    status = pytest.main(["-q", "-rf", "-x", "--chips", "-k", "sim", *(tests or SUITES)], plugins=[mutator])
    for site, tries in mutator.tries.items():
        print(mutator.sites[site], f"survived {tries} tests" if tries else "was never reached")
    print(f"{removals - len(mutator.tries)} of {removals} removals were caught")
    return 1 if status or mutator.tries else 0


if __name__ == "__main__":
    sys.exit(main())
