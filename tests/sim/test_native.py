"""Runs each TEST of this folder's C++ sources."""

import pytest

from support.builds import check_native, native_tests


@pytest.mark.parametrize(("program", "name"), native_tests("sim/sim_tests"))
def test_native(program, name):
    check_native(program, name)
