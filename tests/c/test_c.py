"""Runs each C-level test against each host library, or the one that its name starts with."""

import pytest

from support.builds import BUILD_DIR, ENTRIES, check_native, native_tests, run
from support.chips import SOC_NAMES

CASES = [
    case
    for library, other in [("sim", "Cpu"), ("cpu", "Sim")]
    for case in native_tests(f"c/c_tests_{library}")
    if not case.values[1].removeprefix("Slow").startswith(other)
]
MEMORY_CAP = 2 << 30


@pytest.mark.parametrize(("program", "name"), CASES)
def test_c(program, name):
    check_native(program, name, *(["prlimit", f"--as={MEMORY_CAP}"] if name.startswith("Impossible") else []))


@pytest.mark.parametrize("chip", SOC_NAMES.values())
@pytest.mark.parametrize(
    "cases", [pytest.param(80, marks=pytest.mark.slow), pytest.param(3000, marks=pytest.mark.exhaustive)]
)
def test_fuzzing_on_other_chips(chip, cases):
    """Of each entry that the chip has."""
    output = run(BUILD_DIR / "tests/c/c_tests_sim", "Fuzz", GEOMOPS_SIM_SOC=chip, GEOMOPS_FUZZ_CASES=str(cases))
    assert "FAILED" not in output


def test_every_entry_has_a_case():
    fuzzed = {case.values[1].removeprefix("Fuzz/") for case in CASES if case.values[1].startswith("Fuzz/")}
    assert fuzzed == {entry for entry in ENTRIES if f"{entry}GetWorkspaceSize" in ENTRIES}
