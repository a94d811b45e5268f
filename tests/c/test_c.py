"""Runs each C-level test against each host library, or the one that its name starts with."""

import re

import pytest

from support.builds import BUILD_DIR, ENTRIES, REPO, check_native, native_tests, run
from support.chips import SOC_NAMES, documented_operators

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


def documented_entries(family):
    """The table of entries names each one's page, and the table of chips says which families have that page's."""
    pages = {page for page, _, families in documented_operators() if family in families}
    rows = re.findall(r"^\| (`aclnn.*?) \|.*\((\w+\.md)\) \|$", (REPO / "docs/c-api.md").read_text(), re.MULTILINE)
    return {entry for names, page in rows if page in pages for entry in re.findall(r"`(aclnn\w+)`", names)}


@pytest.mark.parametrize("family", SOC_NAMES)
@pytest.mark.parametrize(
    "cases", [pytest.param(80, marks=pytest.mark.slow), pytest.param(3000, marks=pytest.mark.exhaustive)]
)
def test_fuzzing_on_other_chips(family, cases):
    """Of each entry that the chip has."""
    settings = {"GEOMOPS_SIM_SOC": SOC_NAMES[family], "GEOMOPS_FUZZ_CASES": str(cases)}
    output = run(BUILD_DIR / "tests/c/c_tests_sim", "Fuzz", **settings)
    assert set(re.findall(r"^ok Fuzz/(\w+)", output, re.MULTILINE)) == documented_entries(family)


def test_every_entry_has_a_case_and_is_documented():
    fuzzed = {case.values[1].removeprefix("Fuzz/") for case in CASES if case.values[1].startswith("Fuzz/")}
    assert fuzzed == {entry for entry in ENTRIES if f"{entry}GetWorkspaceSize" in ENTRIES} == documented_entries("A2")
