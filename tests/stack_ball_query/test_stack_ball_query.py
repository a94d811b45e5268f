"""Stacked ball query on every back end, against known answers and a naive loop."""

import numpy as np
import pytest

import geomops
from geomops._tools.scenes import cloud
from stack_ball_query import reference
from support.common import FLOAT_TYPES, HALF_TYPES, LAYOUTS, assert_same, cast, each, edges

pytestmark = pytest.mark.usefixtures("backend")


def check(*arguments, **options):
    assert_same(geomops.stack_ball_query(*arguments, **options), reference.stack_ball_query(*arguments, **options))


def scene(rng, point_counts, center_counts, dtype=np.float32):
    points, centers = cast(cloud(rng, sum(point_counts)), dtype), cast(cloud(rng, sum(center_counts)), dtype)
    return points.T.copy(), centers, np.int64(point_counts), np.int64(center_counts)


def query_on_a_line(xs, point_counts, center_counts, samples, **options):
    """Points (x, 0, 0) against unit balls at the origin."""
    xyz = np.outer([1, 0, 0], xs)
    centers = np.zeros((sum(center_counts), 3))
    return geomops.stack_ball_query(xyz, centers, point_counts, center_counts, 1, samples, **options).tolist()


@each(
    "case",
    {
        "first_not_nearest": ([5, 0.9, 0.5, 0.1], [4], [1], 2, [[1, 2]]),
        "padded_with_the_first_hit": ([5, 0.9, 0.5, 0.1], [4], [1], 5, [[1, 2, 3, 1, 1]]),
        "empty_ball": ([5], [1], [1], 3, [[-1, 0, 0]]),
        "batch_without_points": ([5, 0], [0, 2], [1, 1], 2, [[-1, 0], [1, 1]]),
        "batch_without_centres": ([0, 5, 0], [1, 2], [0, 1], 2, [[1, 1]]),
        "indices_are_local": ([0, 9, 9, 0], [2, 2], [1, 1], 2, [[0, 0], [1, 1]]),
        "the_sphere_is_outside": ([1, -1, 1 - 2**-24], [3], [1], 2, [[2, 2]]),
        "no_points": ([], [0], [2], 2, [[-1, 0], [-1, 0]]),
    },
)
def test_known_answers(case):
    *arguments, expected = case
    assert query_on_a_line(*arguments) == expected


def test_a_hollow_ball_takes_its_centre_and_its_inner_sphere():
    assert query_on_a_line([0.2, 0.7, 0], [3], [1], 3, min_radius=0.5) == [[1, 2, 1]]
    assert query_on_a_line([0.5 - 2**-25, -0.5, 1e-10, 1, np.nan], [5], [1], 2, min_radius=0.5) == [[1, 1]]


@pytest.mark.parametrize("min_radius", [1e-30, 0.03, 0.099])
def test_hollow_balls(rng, min_radius):
    xyz, _, *counts = scene(rng, [4500, 500], [225, 25])
    check(xyz, xyz.T[::20], *counts, 0.1, 8, min_radius=min_radius)


@pytest.mark.parametrize("count_type", [np.int32, np.int64])
def test_mmcv_example(count_type):
    """The points and the answer are those of mmcv's test_ball_query.py (OpenMMLab, Apache-2.0)."""
    # fmt: off
    points = np.float32([
        [-0.0740, 1.3147, -1.3625], [0.5555, 1.0399, -1.3634], [-0.4003, 2.4666, -0.5116], [-0.5251, 2.4379, -0.8466],
        [-0.9691, 1.1418, -1.3733], [-0.2232, 0.9561, -1.3626], [-2.2769, 2.7817, -0.2334], [-0.2822, 1.3192, -1.3645],
        [0.1533, 1.5024, -1.0432], [0.4917, 1.1529, -1.3496], [-2.0289, 2.4952, -0.1708], [-0.7188, 0.9956, -0.5096],
        [-2.0668, 6.0278, -0.4875], [-1.9304, 3.3092, 0.6610], [0.0949, 1.4332, 0.3140], [-1.2879, 2.0008, -0.7791],
        [-0.7252, 0.9611, -0.6371], [0.4066, 1.4211, -0.2947], [0.3220, 1.4447, 0.3548], [-0.9744, 2.3856, -1.2000],
    ])
    # fmt: on
    centers = points[[0, 6, 2, 0, 0, 10, 12, 17, 10, 10]]
    indices = geomops.stack_ball_query(points.T, centers, count_type([10, 10]), count_type([5, 5]), 0.2, 5)
    assert indices.tolist() == [[index] * 5 for index in (0, 6, 2, 0, 0, 0, 2, 7, 0, 0)]


def test_three_points_are_not_mistaken_for_their_transpose():
    points = np.float32([[5, 0, 0], [0, 0, 0], [0, 5, 0]])
    assert geomops.stack_ball_query(points.T, [[0, 0, 0]], [3], [1], 1, 2).tolist() == [[1, 1]]
    assert geomops.stack_ball_query(points, [[0, 0, 0]], [3], [1], 1, 2).tolist() == [[2, 2]]


@pytest.mark.parametrize("first", [1023, 1024, 1500, 2048, 4097, 8192, 70001])
def test_padding_with_a_late_first_hit(first):
    xs = np.full(first + 1100, 5.0)
    xs[[first, -1]] = 0
    assert query_on_a_line(xs, [len(xs)], [1], 4) == [[first, len(xs) - 1, first, first]]


@pytest.mark.parametrize("size", edges())
def test_point_tile_edges(rng, size):
    """The second batch starts at an odd address, and the last point of each batch is a hit."""
    xyz, centers, *counts = scene(rng, [size, size], [5, 4])
    centers[[0, -1]] = xyz.T[[size - 1, -1]]
    check(xyz, centers, *counts, (2 / size) ** (1 / 3), 12)


@pytest.mark.parametrize("size", [*edges(513), 1025, 2049, 4097, 8193])
def test_centre_tile_edges(rng, size):
    check(*scene(rng, [70], [size]), 0.25, 5)


@pytest.mark.parametrize("samples", [*edges(1025), 2047, 2049, 4097, 8193, 50001])
def test_sample_edges(rng, samples):
    """Rows that are full, short and empty."""
    xyz, centers, *counts = scene(rng, [min(2 * samples + 5, 20000)], [4])
    centers[:3] = [[0.5, 0.5, 0.5], [0, 0, 0], [9, 9, 9]]
    check(xyz, centers, *counts, 0.7, samples)


def test_large_rows_that_are_full(rng):
    check(*scene(rng, [70001], [3]), 2, 66000)


@pytest.mark.parametrize("count_type", [np.int32, np.int64])
@pytest.mark.parametrize("batches", [2, 7, 8, 9, 49, 257, 1025, 5000])
def test_many_batches_some_empty(rng, batches, count_type):
    xyz, centers, *counts = scene(rng, rng.choice([0, 1, 9, 30], batches), rng.choice([0, 0, 1, 2], batches))
    check(xyz, centers, *(count.astype(count_type) for count in counts), 0.5, 4)


def test_uneven_batches(rng):
    check(*scene(rng, [3, 0, 20000, 0, 0, 513, 1], [700, 2, 60, 0, 0, 1, 300]), 0.08, 16)


@pytest.mark.parametrize("dtype", HALF_TYPES)
@pytest.mark.parametrize("size", [1, 15, 17, 127, 129, 1025, 4097, 8193])
def test_half_precision_is_widened(rng, size, dtype):
    check(*scene(rng, [size, size + 2], [20, 13], dtype), 0.2, 16)


def test_float16_distances_do_not_overflow():
    xyz = np.float16([[500, 300], [0, 0], [0, 0]])
    assert geomops.stack_ball_query(xyz, np.zeros((1, 3), np.float16), [2], [1], 400, 2).tolist() == [[1, 1]]


@pytest.mark.parametrize("radius", [0.1, 0.8, 3])
def test_points_within_ulps_of_the_sphere(rng, radius):
    """Fused or reordered arithmetic would move some of them across."""
    directions = rng.normal(size=(3, 2000))
    center = np.float32([[0.3, -0.2, 0.1]]) * np.float32(radius)
    xyz = (center.T + radius * directions / np.linalg.norm(directions, axis=0)).astype(np.float32)
    check(xyz, center, [2000], [1], radius, 2000)
    check(xyz, center, [2000], [1], 9, 2000, min_radius=radius)


@pytest.mark.parametrize("radius", [1e-22, 0.1, 0.8, 3, 1.8e19, 1e30])
def test_points_within_ulps_of_the_box_around_a_ball(rng, radius):
    """Each batch is one ball, and one point near the middle of a face. No box may rule out a point that is inside."""
    reach = min(radius, 2.0**64)
    centers = np.float32(rng.normal(size=(600, 3)) * rng.choice([0, 0.01, 1, 100], (600, 1)) * reach)
    steps = np.resize(np.vstack([np.eye(3), -np.eye(3)]), (600, 3))
    points = np.float32(centers + steps * reach * (1 + 2.0**-24 * rng.integers(-3, 3, (600, 1))))
    check(points.T, centers, [1] * 600, [1] * 600, radius, 1)


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@pytest.mark.parametrize("radius", [1e-30, 1, 2, 1e19, 1e30, np.inf])
def test_odd_points(rng, radius, dtype):
    values = [*range(-2, 3)] * 10 + [np.nan, np.inf, -np.inf, 3e38, -3e38, 1e19, -0.0]
    xyz, centers = cast(rng.choice(values, (3, 900)), dtype), cast(rng.choice(values, (120, 3)), dtype)
    check(xyz, centers, [600, 300], [70, 50], radius, 40)


@pytest.mark.parametrize("seed", range(20))
def test_random_scenes(seed):
    rng = np.random.default_rng(seed)
    batches = rng.integers(1, 6)
    inputs = scene(rng, rng.integers(0, 3000, batches), rng.integers(0, 60, batches))
    check(*inputs, rng.choice([0.02, 0.1, 0.3, 2]), int(rng.integers(1, 70)))


@pytest.mark.parametrize(("point_counts", "center_counts"), [([], []), ([0], [0]), ([5], [0]), ([0, 0], [3, 70])])
def test_empty(rng, point_counts, center_counts):
    check(*scene(rng, point_counts, center_counts), 1, 3)


@each("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", FLOAT_TYPES[:2])
def test_views(rng, layout, dtype):
    inputs = scene(rng, [333, 0, 4200], [21, 2, 10], dtype)
    assert_same(geomops.stack_ball_query(*map(layout, inputs), 0.15, 9), reference.stack_ball_query(*inputs, 0.15, 9))


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@pytest.mark.parametrize("channels", [3, 4, 5])
@pytest.mark.parametrize("size", [1, 63, 2049, 8193])
def test_points_in_rows(rng, size, channels, dtype):
    rows = cast(rng.random((size + 11, channels)), dtype)
    check(rows[:, :3].T, rows[-11:, :3], [11, size], [2, 9], 0.1, 8)


def test_views_that_repeat_elements(rng):
    xyz, centers, _, _ = scene(rng, [300], [30])
    counts = np.broadcast_to(100, 3), np.broadcast_to(10, 3)
    check(np.broadcast_to(xyz[0], xyz.shape), np.broadcast_to(centers[:, :1], centers.shape), *counts, 0.1, 8)
    check(np.broadcast_to(xyz[:, :1], xyz.shape), np.broadcast_to(centers[0], centers.shape), *counts, 2, 8)


def test_a_list_of_counts_goes_with_int32_counts(rng):
    xyz, centers, point_counts, _ = scene(rng, [30, 20], [4, 5])
    check(xyz, centers, point_counts.astype(np.int32), [4, 5], 0.4, 6)
