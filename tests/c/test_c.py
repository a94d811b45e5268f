"""Runs each TEST of this folder's C++ sources against each host library, or the one that its name starts with."""

import re
import subprocess
from pathlib import Path

import pytest

SOURCES = "".join(path.read_text() for path in sorted(Path(__file__).parent.glob("test_*.cpp")))
CASES = [
    pytest.param(library, name, marks=[pytest.mark.slow] if slow else [])
    for name, slow, only in re.findall(r"^TEST\(((Slow)?(Sim|Cpu)?\w+)\)", SOURCES, re.MULTILINE)
    for library in ([only.lower()] if only else ["sim", "cpu"])
]
MEMORY_CAP = 2 << 30


@pytest.mark.parametrize(("library", "name"), CASES)
def test_c(build_dir, library, name):
    cap = ["prlimit", f"--as={MEMORY_CAP}"] if name.startswith("Impossible") else []
    program = build_dir / "tests" / "c" / f"c_tests_{library}"
    result = subprocess.run([*cap, program, name], capture_output=True, text=True, timeout=600, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.endswith(f"ok {name}\n")
