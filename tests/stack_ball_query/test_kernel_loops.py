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
