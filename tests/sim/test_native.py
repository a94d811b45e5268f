"""Runs each TEST of this folder's C++ sources."""

import re
import subprocess
from pathlib import Path

import pytest

SOURCES = "".join(path.read_text() for path in sorted(Path(__file__).parent.glob("test_*.cpp")))


@pytest.mark.parametrize("name", re.findall(r"^TEST\((\w+)\)", SOURCES, re.MULTILINE))
def test_native(build_dir, name):
    result = subprocess.run(
        [build_dir / "tests" / "sim" / "sim_tests", name], capture_output=True, text=True, timeout=60
    )
    assert (result.returncode, result.stdout) == (0, f"ok {name}\n"), result.stderr
