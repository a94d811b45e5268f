"""Inputs meant to mislead the hash table of ball query and the grid of NMS, large enough that both are in use."""

import numpy as np
import pytest

import geomops

POINTS, CENTERS, BOXES = 3000, 300, 1200
ODD_VALUES = [np.nan, np.inf, -np.inf, 3e38, -3e38, 1e-42]


def spoil(rng, array):
    array.flat[rng.choice(array.size, array.size // 20)] = rng.choice(ODD_VALUES, array.size // 20)
    return array


def with_first_row(array, row):
    array[0] = row
    return array


def cube(rng, side=8):
    return rng.uniform(-side / 2, side / 2, (POINTS, 3))


CLOUDS = {
    "uniform": cube,
    "sorted": lambda rng: np.sort(cube(rng), axis=0),
    "lattice": lambda rng: rng.integers(-6, 6, (POINTS, 3)) / 2,
    "duplicated": lambda rng: np.repeat(cube(rng)[:100], POINTS // 100, axis=0),
    "collinear": lambda rng: cube(rng, 200) * [0, 1, 0],
    "identical": lambda rng: np.ones((POINTS, 3)),
    "dense at the end": lambda rng: cube(rng) * np.linspace(9, 0, POINTS)[:, None],
    "map coordinates": lambda rng: cube(rng) + np.array([512e3, 5.4e6, 300]),
    "past the last cube": lambda rng: cube(rng) + np.array([0, 1e12, -1e12]),
    "outlier": lambda rng: with_first_row(cube(rng), 1e30),
    "not finite": lambda rng: spoil(rng, cube(rng)),
}


def assert_same_balls(points, centers, radius, samples):
    arguments = points.T, centers, [len(points)], [len(centers)], radius, samples
    expected = geomops.stack_ball_query(*arguments, backend="numpy")
    np.testing.assert_array_equal(geomops.stack_ball_query(*arguments, backend="cpu"), expected)


@pytest.mark.parametrize("radius", [1e-30, 1e-20, 0.3, 0.5, 1, 3, 1e6, 1e30])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_ball_query(rng, cloud, radius):
    points = CLOUDS[cloud](rng).astype(np.float32)
    for samples in (1, 12, 400):
        assert_same_balls(points, points[:: POINTS // CENTERS], radius, samples)


@pytest.mark.parametrize("origin", [0, -77, 4096])
def test_points_on_the_rim_of_a_ball(rng, origin):
    centers = (cube(rng, 30)[:CENTERS] + origin).astype(np.float32)
    offsets = np.vstack([np.eye(3), -np.eye(3)])[:, None] * rng.uniform(1 - 2e-6, 1 + 1e-6, (4, 1, CENTERS, 1))
    assert_same_balls((centers + 0.7 * offsets).astype(np.float32).reshape(-1, 3), centers, 0.7, 32)


@pytest.mark.parametrize("name", ["points_isprs_samp12", "points_nuscenes_sweep"])
def test_shuffled_scan(rng, load_data, name):
    points = rng.permutation(load_data(name)["xyz"])
    assert_same_balls(points, points[-CENTERS:], 0.8, 16)


def around(centers, sides):
    return np.hstack([centers - sides / 2, centers + sides / 2])


def scattered(rng, extent=300):
    return around(rng.uniform(0, extent, (BOXES, 2)), rng.uniform(5, 20, (BOXES, 2)))


def inside_each_other(rng):
    """Pairs with one side in common, which is as far apart as centres get for their IoU."""
    inner = scattered(rng, 2000)[: BOXES // 2]
    outer, rows, column = inner.copy(), np.arange(len(inner)), rng.integers(4, size=len(inner))
    stretch = 1 / rng.choice([0.05, 0.2, 0.5, 0.7], len(inner)) - 1 + rng.uniform(-1e-4, 1e-4, len(inner))
    outer[rows, column] += (inner[rows, column] - inner[rows, column ^ 2]) * stretch
    return np.vstack([inner, outer])


SCENES = {
    "scattered": scattered,
    "lattice": lambda rng: around(rng.integers(60, size=(BOXES, 2)), 2 * rng.integers(0, 4, (BOXES, 2))),
    "duplicated": lambda rng: np.repeat(scattered(rng)[:100], BOXES // 100, axis=0),
    "collinear": lambda rng: around(rng.uniform(0, 3000, (BOXES, 1)) * [0, 1], rng.uniform(5, 20, (BOXES, 2))),
    "identical": lambda rng: np.tile([0, 0, 5, 5], (BOXES, 1)),
    "concentric": lambda rng: around(0, rng.uniform(1, 100, (BOXES, 2))),
    "all sizes": lambda rng: around(rng.uniform(0, 300, (BOXES, 2)), rng.lognormal(1, 1.5, (BOXES, 2))),
    "inside each other": inside_each_other,
    "one huge": lambda rng: with_first_row(scattered(rng), [-50, 100, 400, 400]),
    "outlier": lambda rng: with_first_row(scattered(rng), [1e9, 1e9, 2e9, 2e9]),
    "map coordinates": lambda rng: scattered(rng) / 4 + 5.4e6,
    "areas underflow": lambda rng: scattered(rng) * 5e-24,
    "areas overflow": lambda rng: scattered(rng) * 1.2e18,
    "inverted": lambda rng: around(rng.uniform(0, 200, (BOXES, 2)), rng.uniform(-10, 20, (BOXES, 2))),
    "not finite": lambda rng: spoil(rng, scattered(rng)),
}


@pytest.mark.parametrize("threshold", [0, 1e-4, 0.05, 0.2, 0.5, 0.7, 0.99, 1])
@pytest.mark.parametrize("scene", SCENES)
def test_nms(rng, scene, threshold):
    boxes, scores = SCENES[scene](rng).astype(np.float32), rng.integers(-200, 200, BOXES).astype(np.float32)
    for options in ({}, {"max_output": 140, "labels": rng.choice([0, 1, 1 << 32], BOXES)}):
        expected = geomops.nms(boxes, scores, threshold, **options, backend="numpy")
        np.testing.assert_array_equal(geomops.nms(boxes, scores, threshold, **options, backend="cpu"), expected)


SCORES = {
    "rising": lambda rng, n: np.arange(n),
    "falling": lambda rng, n: -np.arange(n),
    "equal": lambda rng, n: np.ones(n),
    "zeros of both signs": lambda rng, n: rng.choice([-0.0, 0.0, 1e-45, -1e-45], n),
    "periodic": lambda rng, n: np.arange(n) % 33,
    "not finite": lambda rng, n: rng.choice([*ODD_VALUES, 0], n),
}


@pytest.mark.parametrize("floor", [None, -np.inf, 0, np.inf])
@pytest.mark.parametrize("pattern", SCORES)
def test_bands_of_scores(rng, pattern, floor):
    """Few boxes differ, so the limit is reached late or never, after several bands."""
    count = 6000
    boxes = scattered(rng, 3000)[rng.geometric(0.1, count)].astype(np.float32)
    arguments = boxes[None], SCORES[pattern](rng, count).astype(np.float32)[None, None], 66, 0.5, floor
    expected = geomops.non_max_suppression(*arguments, backend="numpy")
    np.testing.assert_array_equal(geomops.non_max_suppression(*arguments, backend="cpu"), expected)
