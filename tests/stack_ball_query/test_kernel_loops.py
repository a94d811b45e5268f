"""The ball query kernels on few cores, where small inputs already take every loop through several turns."""

import numpy as np
import pytest

import geomops
from geomops._tools.scenes import cloud
from stack_ball_query import reference
from support.common import (
    FLOAT_TYPES,
    STRIDED_LAYOUTS,
    assert_same,
    cast,
    each,
)

pytestmark = pytest.mark.usefixtures("two_simulated_cores")
each_type = pytest.mark.parametrize("dtype", FLOAT_TYPES)
each_layout = each("layout", {"contiguous": np.array, **STRIDED_LAYOUTS})


def check_balls(*query):
    assert_same(geomops.stack_ball_query(*query), reference.stack_ball_query(*query))


@each_type
@each_layout
def test_points_that_travel_in_pieces(rng, layout, dtype):
    xyz, centers = cast(cloud(rng, 8200).T.copy(), dtype), cast(cloud(rng, 6), dtype)
    rest = [8193, 7], [4, 2], 0.1, 40
    assert_same(
        geomops.stack_ball_query(layout(xyz), layout(centers), *rest), reference.stack_ball_query(xyz, centers, *rest)
    )


@pytest.mark.parametrize("radius", [0.001, 0.05, 2], ids=["empty", "mixed", "full_at_once"])
def test_batches_with_short_groups(rng, radius):
    point_counts, center_counts = [8193, 0, 4096, 0, 70, 4097], [70, 3, 9, 2, 180, 5]
    check_balls(cloud(rng, sum(point_counts)).T, cloud(rng, sum(center_counts)), point_counts, center_counts, radius, 3)


@pytest.mark.parametrize("centers", [4096, 4097, 8300])
def test_more_centres_than_are_sorted_together(rng, centers):
    """The two cores make groups from the same window, which starts inside the stack."""
    check_balls(cloud(rng, 90).T, cloud(rng, centers + 203), [10, 80], [203, centers], 0.2, 3)


@pytest.mark.parametrize("samples", [3, 70, 700])
def test_rows_that_grow_over_several_lists_of_candidates(rng, samples):
    check_balls(cloud(rng, 20000).T, cloud(rng, 130), [20000], [130], 0.2, samples)


@pytest.mark.parametrize("odd", [0.5, np.nan, np.inf, -np.inf, 3e38])
def test_a_scan_in_order_with_odd_points(rng, odd):
    """Each ball meets a few stretches of the spiral. An odd point or centre must not spoil a box."""
    turn = np.linspace(0, 20, 8300)
    xyz = np.float32([np.cos(turn), np.sin(turn), turn / 400])
    xyz[rng.integers(3, size=40), rng.integers(8300, size=40)] = odd
    centers = np.vstack([xyz.T[::31], [[odd, 0, 0], [odd, odd, odd]]]).astype(np.float32)
    check_balls(xyz, centers, [8300], [len(centers)], 0.03, 50)


@pytest.mark.parametrize("clump", [900, 1407, 1408, 1409, 3000])
def test_candidates_that_are_narrowed_for_a_few_centres(rng, clump):
    """Centres lie along a line. So many points are near its first few, and the others near its far end."""
    centers = np.float32(np.outer(np.arange(1024), [1, 0, 0]))
    xyz = np.vstack([cloud(rng, clump) * [4, 1, 1], cloud(rng, 3050 - clump) * [4, 1, 1] + [27, 0, 0]])
    xyz = np.float32(np.vstack([rng.permutation(xyz), cloud(rng, 9000) + 50]))
    check_balls(xyz.T, centers, [len(xyz)], [1024], 1.0, 700)


def check_in_one_launch(*query):
    with geomops.sim.profile() as profile:
        check_balls(*query)
    assert [launch.kernel.rpartition(":")[2] for launch in profile.launches] in (["BallQueryDirect"], [])


@pytest.mark.parametrize("points", [512, 513, 1023, 1024, 1025, 1537, 2049, 9000])
@pytest.mark.parametrize(("radius", "samples"), [(0.02, 3), (0.1, 8), (0.3, 700), (np.inf, 8)])
def test_few_centres_take_one_launch(rng, points, radius, samples):
    check_in_one_launch(cloud(rng, 2 * points).T, cloud(rng, 70), [points] * 2, [66, 4], radius, samples)


@pytest.mark.parametrize("cells", [0, 2**22, 2**23, -(2**22), -3 * 2**22, -5 * 2**22, 2**40])
def test_cells_far_from_the_origin(rng, cells):
    """There a float's last place is no longer one cell, and at -3 * 2^22 their numbers pass through 0."""
    xyz = np.float32(cloud(rng, 4200) * [16, 4, 4] + [cells - 8, 0, 0])
    check_in_one_launch(xyz.T, xyz[::70], [2100] * 2, [30] * 2, 0.5, 8)


@pytest.mark.parametrize("odd", [np.nan, np.inf, -3e38])
def test_odd_points_among_the_candidates_of_few_centres(rng, odd):
    xyz = cloud(rng, 4200)
    xyz[::3, 1] = odd
    check_in_one_launch(xyz.T, xyz[::70], [2100] * 2, [30] * 2, 0.1, 8)


@pytest.mark.parametrize(
    ("point_counts", "center_counts"), [([33000], [230]), ([66000, 30], [400, 60]), ([66000, 0], [460, 0])], ids=str
)
def test_groups_that_are_sorted_with_weights(monkeypatch, rng, point_counts, center_counts):
    """The centres fill half of the space, so some groups hold nothing but weights."""
    monkeypatch.setenv("GEOMOPS_SIM_CORES", str(8 * len(point_counts)))
    centers = cloud(rng, sum(center_counts)) * np.float32([0.5, 1, 1])
    check_balls(cloud(rng, sum(point_counts)).T, centers, point_counts, center_counts, 0.05, 8)
