"""Each instruction set that this machine has gives the right answers, and none leaks into another's code."""

import platform
import re
import subprocess
from pathlib import Path

import pytest

from support.builds import run
from support.common import run_python
from support.sampling import FOLDERS

FLAGS = {"baseline": set(), "avx2": {"avx2"}, "avx512": {"avx512f", "avx512dq", "avx512vl", "avx512bw"}}
LEVELS = [level for level, flags in FLAGS.items() if flags <= set(Path("/proc/cpuinfo").read_text().split())]
each_lower_level = pytest.mark.parametrize("level", LEVELS[:-1])  # the best one is what every other test runs
REPORT_LEVEL = """
import ctypes, geomops
level = geomops._runtime.backends.library("cpu").cdll.geomopsCpuLevel
level.restype = ctypes.c_char_p
print(level().decode())
geomops.iou([[0, 0, 1, 1]], [[0, 0, 1, 1]], backend="cpu")
"""


@pytest.mark.parametrize(("forced", "expected"), [("", LEVELS[-1]), *zip(LEVELS, LEVELS)])
def test_level_in_use(forced, expected):
    result = run_python("-c", REPORT_LEVEL, GEOMOPS_CPU_LEVEL=forced)
    assert (result.returncode, result.stdout) == (0, f"{expected}\n"), result.stderr


@pytest.mark.parametrize("forced", ["avx3", *(level for level in FLAGS if level not in LEVELS)])
def test_level_that_the_cpu_lacks_is_refused(forced):
    result = run_python("-c", REPORT_LEVEL, GEOMOPS_CPU_LEVEL=forced)
    assert (result.returncode, result.stdout) == (1, "none\n")
    assert f"GEOMOPS_CPU_LEVEL must be a level that this CPU has ({', '.join(LEVELS)}), got '{forced}'" in result.stderr


def test_refused_level_leaves_its_reason():
    result = run_python("-c", "import geomops._runtime.backends as b; b.cpu_level()", GEOMOPS_CPU_LEVEL="avx3")
    assert "geomopsCpuLevel: GEOMOPS_CPU_LEVEL must be a level" in result.stderr


@each_lower_level
def test_fuzzer(build_dir, level):
    assert "ok Fuzz/" in run(build_dir / "tests" / "c" / "c_tests_cpu", "Fuzz", GEOMOPS_CPU_LEVEL=level)


@pytest.mark.slow
@each_lower_level
def test_operator_suites(repo, level):
    files = *FOLDERS, "tests/cpu/test_half_types.py"
    options = "-qx", "-pno:cacheprovider", "-kcpu or test_spatial_index"
    result = run_python("-m", "pytest", *options, *files, cwd=repo, timeout=900, GEOMOPS_CPU_LEVEL=level)
    assert result.returncode == 0, result.stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="there is one level")
def test_wide_instructions_stay_in_their_level(build_dir):
    """An inline function outside the levels' namespaces has one copy for all, which might be the AVX-512 one."""
    command = ["objdump", "--disassemble", "--demangle", "--no-show-raw-insn", build_dir / "lib" / "libgeomops_cpu.so"]
    functions = re.findall(r"^\w+ <(.*)>:\n((?:.+\n)*)", subprocess.check_output(command, text=True), re.MULTILINE)
    for instruction, allowed in ((r":\tv", "::avx(2|512)(_float64)?::"), (r"%zmm|%k\d", "::avx512(_float64)?::")):
        users = [name for name, code in functions if re.search(instruction, code)]
        assert users
        assert [name for name in users if not re.search(allowed, name)] == []
