"""Runs the tiling programs. They need no tensor data, so their shapes go far past what could be allocated."""

import subprocess
from pathlib import Path

import pytest

OPERATORS = sorted(path.name.removesuffix("_test.cpp") for path in Path(__file__).parent.glob("*_test.cpp"))


@pytest.mark.parametrize("operator", OPERATORS)
def test_tiling(build_dir, operator):
    program = build_dir / "tests" / "tiling" / f"{operator}_tiling_test"
    result = subprocess.run([program], capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 0, result.stderr
