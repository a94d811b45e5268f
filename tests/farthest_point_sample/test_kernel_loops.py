"""The sampling kernel on few cores, where small inputs already take every loop through several turns."""

import numpy as np
import pytest

import geomops
from farthest_point_sample import reference
from geomops._tools.scenes import cloud
from support.common import STRIDED_LAYOUTS, assert_same, each


def check(*arguments):
    assert_same(geomops.farthest_point_sample(*arguments), reference.farthest_point_sample(*arguments))


@each("layout", STRIDED_LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_windows_are_dealt_from_a_view(two_simulated_cores, rng, layout, dtype):
    check(layout(cloud(rng, 6150).astype(dtype)), 3)


def test_a_team_with_several_windows_for_each_core(two_simulated_cores, rng):
    check(np.round(30 * cloud(rng, 9300)), 300)


def test_cores_that_work_alone_on_clouds_of_all_sizes(two_simulated_cores, rng):
    counts = [3100, 0, 70, 1100, 1024, 3100, 5]
    check(cloud(rng, sum(counts)), 160, counts)


def test_a_round_that_takes_all_its_nominees(two_simulated_cores, rng):
    """Points that are very far apart leave each other's gaps as they are."""
    check(1e7 * cloud(rng, 1100), 1200)


def test_the_last_launch_finishes_what_is_left(monkeypatch, rng):
    """The plan guesses that the clouds of a stack are alike, and tight clumps take many rounds."""
    monkeypatch.setenv("GEOMOPS_BACKEND", "sim")
    clumps = rng.choice(cloud(rng, 150), 40000) + 1e-4 * cloud(rng, 40000)
    with geomops.sim.profile() as profile:
        check(clumps, 150, [0] * 11 + [40000])
    assert profile.launches[-1].microseconds > 2 * profile.launches[-2].microseconds
