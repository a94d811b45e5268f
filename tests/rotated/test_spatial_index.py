"""The cpu back end rules most pairs out by their bounds and a grid, which must never change a result."""

from functools import partial

import numpy as np
import pytest

import geomops
from geomops._tools.cases.rotated.scenes import cars, detections, needles, odd_boxes, parked
from rotated.accuracy import families
from support.common import assert_same, each
from support.spatial_index import uses_index

SCENES = {
    "clustered": lambda rng, n: detections(rng, cars(rng, n // 10, 200), n),
    "all sizes": lambda rng, n: (
        cars(rng, n, 500) * np.c_[np.ones((n, 2)), 10 ** rng.uniform(-2, 1.5, (n, 2)), np.ones(n)]
    ),
    "far away": lambda rng, n: cars(rng, n, 40) * [1, 1, 0.1, 0.1, 1] + [5e6, -5e6, 0, 0, 0],
    "touching needles": lambda rng, n: np.vstack(families(rng, n // 2, 1000)["touching"]) * [1, 1, 1, 1.001, 1],
    "odd": lambda rng, n: odd_boxes(rng, n) + parked(rng, n // 8).repeat(8, axis=0) * [1, 1, 0, 0, 0],
}


@each("scene", SCENES)
@pytest.mark.parametrize("threshold", [0, 0.5])
def test_nms(rng, scene, threshold):
    arguments = scene(rng, 800).astype(np.float32), rng.random(800, np.float32), threshold
    for options in {}, {"max_output": 100, "labels": rng.choice(3, 800, p=[0.9, 0.09, 0.01])}:
        assert_same(*(geomops.rotated_nms(*arguments, **options, backend=name) for name in ("cpu", "numpy")))


@each("scene", SCENES)
def test_iou_against_the_kernel_that_rules_nothing_out(rng, scene):
    boxes = scene(rng, 160).astype(np.float32)
    assert_same(*(geomops.rotated_iou(boxes, boxes, backend=name) > 0 for name in ("cpu", "sim")))


@each(
    "angles",
    {
        "parallel": lambda rng, n: 0.7 + rng.integers(-4, 5, n) * np.pi / 2,
        "any": lambda rng, n: rng.uniform(-7, 7, n),
        "about upright": lambda rng, n: rng.normal(0, 0.05, n),
    },
)
@pytest.mark.parametrize(
    ("length", "threshold"), [(40, 0.3), (600, 0), (600, 0.02), (600, 0.6), (2e4, 0.3), (1e6, 0.3)]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("overlap", ["iou", "probiou"])
def test_nms_of_long_boxes(rng, monkeypatch, angles, length, threshold, dtype, overlap):
    """They get other bounds. Each has three rivals that are slid, turned or shortened to about the threshold."""
    boxes = needles(cars(rng, 500, 2 * length).astype(float), angles(rng, 500), length).repeat(4, axis=0)
    change = rng.normal(size=(4, 2000)) * (rng.random((4, 2000)) < 0.4)
    boxes[:, :2] += (change[0] * length / 3 * np.array([np.cos(boxes[:, 4]), np.sin(boxes[:, 4])]) + change[1] / 2).T
    boxes[:, 2] *= 2 ** change[2]
    boxes[:, 4] += change[3] / (length * max(threshold, 0.01))
    boxes[::3] = boxes[::3, [0, 1, 3, 2, 4]] + [0, 0, 0, 0, np.pi / 2]
    boxes[::50] = odd_boxes(rng, 40)
    boxes[1::50, 2:4] /= 1000
    call = partial(
        geomops.rotated_nms, boxes.astype(dtype), rng.random(2000), threshold, overlap=overlap, backend="cpu"
    )
    kept = call()
    monkeypatch.setenv("GEOMOPS_CPU_BRUTE_FORCE", "1")
    assert_same(kept, call())
    assert len(kept) < 1900


def test_a_scene_too_large_for_the_cache(rng):
    """Boxes that meet no other then take a path of their own."""
    boxes = parked(rng, 34_000)
    boxes[-1000:] = boxes[:1000] + np.float32([0, 0, 0, 0, 0.1])
    kept = geomops.rotated_nms(boxes, -np.arange(34_000), 0.5, backend="cpu")
    assert_same(kept, np.arange(33_000))


def test_the_grid_is_in_use(rng):
    assert uses_index(partial(geomops.rotated_nms, cars(rng, 800, 200), rng.random(800), 0.5))
