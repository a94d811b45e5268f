"""Runs each TEST of this folder's sources, and of each operator's tiling.cpp; and checks what kernels share."""

import numpy as np
import pytest

import geomops
from support.builds import BUILD_DIR, check_native, native_tests, run


@pytest.mark.parametrize(("program", "name"), native_tests("ascend/ascend_tests"))
def test_native(program, name):
    check_native(program, name)


def test_the_device_library_prints_why_it_failed():
    output = run(BUILD_DIR / "tests/ascend/ascend_tests", "NoCoresAndAnUnknownChipHaveMessagesOfTheirOwn")
    assert "[ERROR] [geomops] aclnnToy: the chip Ascend1 is not supported" in output


def test_the_costly_group_of_like_clouds_is_spread_over_the_cores(monkeypatch):
    monkeypatch.setenv("GEOMOPS_SIM_SOC", "Ascend910B2")
    monkeypatch.setenv("GEOMOPS_SIM_CORES", "8")
    # Eight groups along a line, for each of eight clouds. All points lie between the first group's balls.
    centers = np.tile(np.arange(64)[:, None] * [1, 0, 0], (8, 1)).astype(np.float32)
    points = np.tile(np.float32([[0.5], [0], [0]]), (1, 8 * 16384))
    with geomops.sim.profile() as profile:
        geomops.stack_ball_query(
            points, centers, np.full(8, 16384, np.int32), np.full(8, 64, np.int32), 0.1, 16, backend="sim"
        )
    cores = profile.launches[-1].core_microseconds
    assert max(cores) < 1.1 * min(cores)
