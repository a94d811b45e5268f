"""The sampling kernel on few cores, where small inputs already take every loop through several turns."""

import numpy as np
import pytest

import geomops
from farthest_point_sample import reference
from geomops._tools.cases.farthest_point_sample.checks import at_every_scale
from geomops._tools.scenes import cloud
from support.common import STRIDED_LAYOUTS, assert_same, each


def check(*arguments):
    assert_same(geomops.farthest_point_sample(*arguments), reference.farthest_point_sample(*arguments))


@each("layout", STRIDED_LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_hands_are_dealt_from_a_view(two_simulated_cores, rng, layout, dtype):
    check(layout(cloud(rng, 6150).astype(dtype)), 3)


def test_a_team_with_several_hands_for_each_core(two_simulated_cores, rng):
    check(np.round(30 * cloud(rng, 9300)), 300)


def test_cores_that_work_alone_on_clouds_of_all_sizes(two_simulated_cores, rng):
    counts = [3100, 0, 70, 1100, 1024, 3100, 5]
    check(cloud(rng, sum(counts)), 160, counts)


def test_rounds_that_take_all_their_nominees(two_simulated_cores):
    """Copies of a sample leave each other's gaps as they are."""
    check(np.ones((2100, 3), np.float32), 2200)


@pytest.mark.slow
def test_more_samples_to_recall_than_fit_on_chip(two_simulated_cores, rng):
    points = cloud(rng, 1030)
    check(np.concatenate([points, points[:9]]), 1045)


def test_a_team_changes_the_scale_in_one_cloud_after_another(two_simulated_cores, monkeypatch, rng):
    """On this chip one team takes all rows that share cache lines."""
    monkeypatch.setenv("GEOMOPS_SIM_SOC", "Ascend310P3")
    check(rng.choice(at_every_scale(rng, 16)[4:], (2, 3100)), 15)


def clumps(rng, count, points):
    return rng.choice(cloud(rng, count), points) + 1e-4 * cloud(rng, points)


def test_rounds_that_pick_from_several_layers(two_simulated_cores, rng):
    check(clumps(rng, 60, 26000), 70)


@pytest.mark.slow
def test_layers_that_are_full_of_ties(two_simulated_cores, rng):
    """Too many nominees outlast their layer for the list to hold, and every cut parts equal gaps."""
    check(np.round(5 * cloud(rng, 52000)), 60)


@pytest.mark.parametrize("counts", [[0] * 5 + [25000], [3000, 900, 19000, 0, 7000, 1100, 20, 5], [4200] * 6], ids=str)
def test_cores_are_shared_by_the_counts(each_simulated_chip, monkeypatch, rng, counts):
    monkeypatch.setenv("GEOMOPS_SIM_CORES", "5")
    check(cloud(rng, sum(counts)), 16, counts)


def test_the_last_launch_finishes_what_is_left(monkeypatch, rng):
    """The plan guesses that the clouds of a stack are alike, and tight clumps take many rounds."""
    monkeypatch.setenv("GEOMOPS_BACKEND", "sim")
    with geomops.sim.profile() as profile:
        check(clumps(rng, 40, 40000), 40, [0] * 11 + [40000])
    assert profile.launches[-1].microseconds > 2 * profile.launches[-2].microseconds
