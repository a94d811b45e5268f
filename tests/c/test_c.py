"""Runs each TEST of this folder's C++ sources against each host library."""

import re
import subprocess
from pathlib import Path

import pytest

SOURCES = "".join(path.read_text() for path in sorted(Path(__file__).parent.glob("test_*.cpp")))
TESTS = [
    pytest.param(name, marks=[pytest.mark.slow] if name.startswith("Slow") else [])
    for name in re.findall(r"^TEST\((\w+)\)", SOURCES, re.MULTILINE)
]
MEMORY_CAP = 2 << 30


@pytest.mark.parametrize("name", TESTS)
@pytest.mark.parametrize("library", ["sim", "cpu"])
def test_c(build_dir, library, name):
    cap = ["prlimit", f"--as={MEMORY_CAP}"] if name.startswith("Impossible") else []
    program = build_dir / "tests" / "c" / f"c_tests_{library}"
    result = subprocess.run([*cap, program, name], capture_output=True, text=True, timeout=600, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
