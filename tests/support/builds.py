"""What the tests of native programs, and of installed and packaged builds, share."""

import os
import re
import subprocess
from pathlib import Path

import pytest

EXAMPLE_OUTPUT = "0.5000 1.0000 0.1429\n0.0000 0.0000 0.1429\n"  # 100/200, 100/100 and 25/175
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
REPO = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ.get("GEOMOPS_BUILD_DIR", REPO / "build"))
DATA = Path(os.environ.get("GEOMOPS_TEST_DATA", REPO.parent / "shared" / "data"))
HEADERS = "".join(header.read_text() for header in REPO.glob("op_host/include/aclnnop/*.h"))
ENTRIES = {
    *re.findall(r"aclnnStatus (aclnn\w+)\(", HEADERS),
    *(f"geomops{name}" for name in ("LastError", "LastErrorIsUnsupported", "DestroyExecutor", "Version", "ChipTraits")),
}


def run(*command, fails=False, stdin="", **environment):
    """All that the command printed."""
    result = subprocess.run(
        command,
        input=stdin,
        env={**os.environ, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
        check=False,
    )
    assert (result.returncode != 0) == fails, result.stdout
    return result.stdout


def native_tests(program):
    """A parameter for each test that a program built on c/harness.h lists. One that is missing fails a single test."""
    path = BUILD_DIR / "tests" / program
    names = [line.split()[0] for line in run(path, "--list").splitlines()] if path.exists() else ["NotBuilt"]
    return [
        pytest.param(path, name, id=f"{path.name}-{name}", marks=[pytest.mark.slow] if name.startswith("Slow") else [])
        for name in names
    ]


def check_native(program, name, *wrapper):
    assert f"ok {name}" in run(*wrapper, program, name).splitlines()


def simulator_manual():
    """The last code block of each language in the page on the simulator."""
    return dict(re.findall(r"^```(\w+)\n(.*?)^```", (REPO / "docs/simulator.md").read_text(), re.M | re.S))


def exported(library):
    """Without the packed forms of the entries, which only the Python package calls."""
    symbols = {line.split()[-1] for line in run("nm", "--dynamic", "--defined-only", library).splitlines()}
    return symbols - {f"geomopsPacked_{symbol}" for symbol in symbols}


def configure_consumer(folder, example, backend, **options):
    """A user's CMake project that builds the example into folder/build/example."""
    folder.mkdir()
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(consumer C)
        find_package(geomops 0.1 REQUIRED COMPONENTS {backend})
        add_executable(example "{example}")
        target_link_libraries(example PRIVATE geomops::{backend})
    """)
    return run("cmake", "-S", folder, "-B", folder / "build", **options)
