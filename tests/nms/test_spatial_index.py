"""Inputs meant to mislead the grid and the bands of scores of the cpu back end."""

import itertools
import os
from functools import partial

import numpy as np
import pytest

import geomops
from geomops._tools.cases.nms.awkward import SCENES
from geomops._tools.scenes import ODD_VALUES
from iou.reference import iou
from support.spatial_index import uses_index

BOXES = 1200
MAY_BE_ONE_CELL = "identical", "concentric", "areas underflow", "hairlines"


def labelled(rng):
    """One label has enough boxes for a grid."""
    return {"max_output": 500, "labels": rng.choice([0, 1, 1 << 32], BOXES, p=[0.8, 0.1, 0.1])}


def greedy(suppresses, scores, labels=None, max_output=None):
    keep, dropped = [], np.zeros(len(scores), bool)
    for box in np.argsort(-scores, kind="stable").tolist():
        if not dropped[box]:
            keep.append(box)
            dropped |= suppresses[box] if labels is None else suppresses[box] & (labels == labels[box])
    return keep[:max_output]


@pytest.mark.parametrize("scene", SCENES)
def test_nms(rng, scene):
    boxes, scores = SCENES[scene](rng, BOXES).astype(np.float32), rng.integers(-200, 200, BOXES).astype(np.float32)
    overlaps = iou(boxes, boxes).astype(np.float64)
    for threshold, options in itertools.product([0, 1e-4, 0.05, 0.2, 0.5, 0.7, 0.99, 1], [{}, labelled(rng)]):
        kept = geomops.nms(boxes, scores, threshold, **options, backend="cpu")
        assert kept.tolist() == greedy(overlaps > threshold, scores, **options), (threshold, list(options))


@pytest.mark.parametrize("scene", SCENES)
def test_the_sweep_of_the_numpy_back_end(rng, scene):
    """It too compares only the boxes that may meet."""
    boxes, scores = SCENES[scene](rng, 300).astype(np.float32), rng.integers(-50, 50, 300).astype(np.float32)
    overlaps = iou(boxes, boxes).astype(np.float64)
    for threshold in 0, 0.5:
        assert geomops.nms(boxes, scores, threshold, backend="numpy").tolist() == greedy(overlaps > threshold, scores)


@pytest.mark.parametrize(
    "scene",
    [
        "scattered",
        "duplicated",
        *(pytest.param(name, marks=pytest.mark.exhaustive) for name in ("not finite", "all sizes")),
    ],
)
def test_a_scene_too_large_for_the_cache(rng, scene):
    """Boxes that overlap no other then take a path of their own. With the limit, a second band meets the first."""
    count = 33_500 if scene != "duplicated" else 200_000
    boxes, scores = SCENES[scene](rng, count).astype(np.float32), rng.random(count, np.float32)
    arguments, limit = (boxes, scores, 0.15), None if scene != "duplicated" else 12_000
    expected = geomops.nms(*arguments, max_output=limit, backend="numpy")
    np.testing.assert_array_equal(geomops.nms(*arguments, max_output=limit, backend="cpu"), expected)


def test_crowds_among_lone_boxes_in_a_scene_too_large_for_the_cache(rng):
    """Copies of boxes that lie apart, so the best of each is kept."""
    corners = np.stack(np.divmod(np.arange(20_000), 150), axis=1) * 3
    original = rng.permutation(np.concatenate([np.arange(20_000), rng.integers(100, size=20_000) * 199]))
    boxes = np.hstack([corners, corners + 2]).astype(np.float32)[original]
    kept = geomops.nms(boxes, -np.arange(len(boxes), dtype=np.float32), 0.5, backend="cpu")
    np.testing.assert_array_equal(kept, np.sort(np.unique(original, return_index=True)[1]))


@pytest.mark.parametrize("limit", [None, 4500])
@pytest.mark.parametrize("threads", [1, 3])
def test_groups_of_every_size_on_threads(rng, threads, limit):
    count = 30_000
    boxes = SCENES["scattered"](rng, 150)[rng.integers(150, size=count)].astype(np.float32)
    arguments, labels = (boxes, rng.random(count, np.float32), 0.3), rng.geometric(0.05, count) ** 7 - 9
    expected = geomops.nms(*arguments, labels=labels, max_output=limit, backend="numpy")
    geomops.set_num_threads(threads)
    kept = geomops.nms(*arguments, labels=labels, max_output=limit, backend="cpu")
    geomops.set_num_threads(len(os.sched_getaffinity(0)))
    np.testing.assert_array_equal(kept, expected)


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


@pytest.mark.parametrize("scene", [scene for scene in SCENES if scene not in MAY_BE_ONE_CELL])
def test_the_grid_is_in_use_wherever_it_can_tell_boxes_apart(rng, scene):
    boxes, scores = SCENES[scene](rng, BOXES).astype(np.float32), rng.random(BOXES, np.float32)
    for threshold in 0.05, 0.5, 0.99:
        assert uses_index(partial(geomops.nms, boxes, scores, threshold))


def test_the_grid_is_in_use_with_labels_and_not_for_a_few_boxes(rng):
    boxes, scores = SCENES["scattered"](rng, BOXES).astype(np.float32), rng.random(BOXES, np.float32)
    assert uses_index(partial(geomops.nms, boxes, scores, 0.5, **labelled(rng)))
    assert not uses_index(partial(geomops.nms, boxes[:20], scores[:20], 0.5))
