"""Inputs meant to mislead the hash table of ball query and the grid of NMS, large enough that both are in use."""

import numpy as np
import pytest

import geomops
from geomops._tools.cases.clouds import CLOUDS
from geomops._tools.cases.nms.awkward import SCENES
from geomops._tools.scenes import ODD_VALUES

POINTS, CENTERS, BOXES = 3000, 300, 1200


def assert_same_balls(points, centers, radius, samples):
    arguments = points.T, centers, [len(points)], [len(centers)], radius, samples
    expected = geomops.stack_ball_query(*arguments, backend="numpy")
    np.testing.assert_array_equal(geomops.stack_ball_query(*arguments, backend="cpu"), expected)


@pytest.mark.parametrize("radius", [1e-30, 1e-20, 0.3, 0.5, 1, 3, 1e6, 1e30])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_ball_query(rng, cloud, radius):
    points = CLOUDS[cloud](rng, POINTS).astype(np.float32)
    for samples in (1, 12, 400):
        assert_same_balls(points, points[:: POINTS // CENTERS], radius, samples)


@pytest.mark.parametrize("origin", [0, -77, 4096])
def test_points_on_the_rim_of_a_ball(rng, origin):
    centers = (rng.uniform(-15, 15, (CENTERS, 3)) + origin).astype(np.float32)
    offsets = np.vstack([np.eye(3), -np.eye(3)])[:, None] * rng.uniform(1 - 2e-6, 1 + 1e-6, (4, 1, CENTERS, 1))
    assert_same_balls((centers + 0.7 * offsets).astype(np.float32).reshape(-1, 3), centers, 0.7, 32)


@pytest.mark.parametrize("name", ["points_isprs_samp12", "points_nuscenes_sweep"])
def test_shuffled_scan(rng, load_data, name):
    points = rng.permutation(load_data(name)["xyz"])
    assert_same_balls(points, points[-CENTERS:], 0.8, 16)


@pytest.mark.parametrize("threshold", [0, 1e-4, 0.05, 0.2, 0.5, 0.7, 0.99, 1])
@pytest.mark.parametrize("scene", SCENES)
def test_nms(rng, scene, threshold):
    boxes, scores = SCENES[scene](rng, BOXES).astype(np.float32), rng.integers(-200, 200, BOXES).astype(np.float32)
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
    boxes = SCENES["scattered"](rng, count)[rng.geometric(0.1, count)].astype(np.float32)
    arguments = boxes[None], SCORES[pattern](rng, count).astype(np.float32)[None, None], 66, 0.5, floor
    expected = geomops.non_max_suppression(*arguments, backend="numpy")
    np.testing.assert_array_equal(geomops.non_max_suppression(*arguments, backend="cpu"), expected)
