"""Runs each TEST of this folder's sources, and of each operator's tiling.cpp."""

import pytest

from build_support import BUILD_DIR, check_native, native_tests, run


@pytest.mark.parametrize(("program", "name"), native_tests("ascend/ascend_tests"))
def test_native(program, name):
    check_native(program, name)


def test_the_device_library_prints_why_it_failed():
    output = run(BUILD_DIR / "tests/ascend/ascend_tests", "NoCoresAndAnUnknownChipHaveMessagesOfTheirOwn")
    assert "[ERROR] [geomops] aclnnToy: the chip Ascend1 is not supported" in output
