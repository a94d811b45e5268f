"""Rotated IoU on every back end: shapely's values, and the NumPy statement's bits."""

import functools

import numpy as np
import pytest

import geomops
from geomops._tools.cases.rotated.scenes import cars, odd_boxes
from rotated import reference
from rotated.accuracy import families
from support.common import FLOAT_TYPES, assert_same, assert_same_quotients, cast

MODES = "iou", "iof", "overlap"
pytestmark = pytest.mark.usefixtures("backend")
each_form = pytest.mark.parametrize("columns", [5, 7])


def aligned(first, second, mode="iou"):
    return geomops.rotated_iou(np.float32(first), np.float32(second), mode, aligned=True)[:, 0]


def check(*arguments):
    assert_same_quotients(geomops.rotated_iou(*arguments), geomops.rotated_iou(*arguments, backend="numpy"))


@functools.cache
def hard_pairs(count, aspect):
    first, second = map(np.vstack, zip(*families(np.random.default_rng(0), count, aspect).values()))
    return first, second, reference.aligned(first, second)


@pytest.mark.parametrize("aspect", [None, 100, 0.01])
@pytest.mark.parametrize("count", [200, pytest.param(10_000, marks=pytest.mark.exhaustive)])
def test_hard_pairs(count, aspect):
    first, second, truth = hard_pairs(count, aspect)
    for overlap in aligned(first, second), aligned(second, first):
        np.testing.assert_allclose(overlap, truth, rtol=0, atol=1e-5 if aspect else 1.5e-6)
        assert overlap.max() <= 1
        assert (overlap[truth == 0] == 0).all()


@each_form
@pytest.mark.parametrize("mode", MODES)
def test_modes(rng, mode, columns):
    first, second = cars(rng, 9, 6, columns), cars(rng, 17, 6, columns)
    first[:, columns // 2 : -1] *= rng.uniform(0.2, 3, (9, columns // 2)).astype(np.float32)
    tolerance = 2e-5 if mode == "overlap" else 2e-6
    np.testing.assert_allclose(
        geomops.rotated_iou(first, second, mode), reference.pairwise(first, second, mode), rtol=0, atol=tolerance
    )


def test_pairs_that_mmcv_gets_wrong():
    box, others = [0, 0, 170.3, 120.7, 0.9], [[0, 0, 171.3, 120.7, 0.9], [0, 0, 120.7, 170.3, 0.9 + np.pi / 2]]
    np.testing.assert_allclose(aligned([box] * 3, [box, *others]), [1, 0.994162, 1], atol=1e-6)
    car = [40.24, 34.47, 3.69, 1.88, 2.16]
    np.testing.assert_allclose(aligned([car], [[*car[:2], 3.54, *car[3:]]]), 3.54 / 3.69, atol=1e-6)


def test_the_angle_turns_from_x_to_y():
    assert aligned([[0, 0, 10, 1, np.pi / 4]] * 2, [[3, 3, 0.5, 0.5, 0], [3, -3, 0.5, 0.5, 0]], "iof").round(
        5
    ).tolist() == [1, 0]


def test_upright_whole_numbers_give_what_iou_gives(rng):
    corners, sides = rng.integers(20, size=(70, 2)), rng.integers(1, 20, (70, 2))
    boxes, upright = np.float32(np.c_[corners + sides / 2, sides, np.zeros(70)]), np.c_[corners, corners + sides]
    assert_same_quotients(geomops.rotated_iou(boxes, boxes), geomops.iou(upright, upright, backend="numpy"))


@each_form
def test_a_box_against_itself_is_one_at_any_finite_angle(rng, columns):
    boxes = cars(rng, 500, 1000, columns)
    boxes[:, -1] *= 10 ** rng.uniform(-40, 18, 500).astype(np.float32)
    assert_same_quotients(aligned(boxes, boxes), np.ones(500, np.float32))


def test_angles_of_many_turns(rng):
    first, second = cars(rng, 200, 3), cars(rng, 200, 3)
    first[:, 4], second[:, 4] = rng.uniform(-12_000, 12_000, (2, 200))
    np.testing.assert_allclose(aligned(first, second), reference.aligned(first, second), rtol=0, atol=1.5e-6)


def test_a_tiny_box_within_a_huge_one(rng):
    tiny = cars(rng, 100, 3000) * np.float32([1, 1, 0.01, 0.01, 1])
    assert_same_quotients(aligned([[0, 0, 1e4, 2e4, 0.3]] * 100, tiny, "iof"), np.ones(100, np.float32))


def test_boxes_on_top_of_each_other_share_nothing(rng):
    below = cars(rng, 300, columns=7)
    above = below.copy()
    above[:, 2] += below[:, 5]
    apart = above[:, 2].astype(float) - below[:, 2] >= below[:, 5]
    assert apart.any()
    assert (aligned(below, above)[apart] == 0).all()


@each_form
@pytest.mark.parametrize("value", [0, -0.0, -2, 2.0**-30, 2.0**40, np.nan, np.inf, -np.inf])
def test_an_empty_box_overlaps_nothing(value, columns):
    """Any of these makes a side empty. The last four do that in the centre too, and the last three in the angle."""
    whole = np.float32([[0] * (columns // 2) + [4] * (columns // 2) + [0.5]])
    places = range(columns // 2 if abs(value) < 4 else 0, columns - 1 if np.isfinite(value) else columns)
    empty = whole.repeat(len(places), axis=0)
    empty[range(len(places)), places] = value
    for mode in MODES:
        overlap = geomops.rotated_iou(np.vstack([empty, whole]), np.vstack([empty, whole]), mode)
        assert overlap[-1, -1] > 0.99
        assert_same(overlap.ravel()[:-1], np.zeros(overlap.size - 1, np.float32))


@pytest.mark.parametrize("scale", [2.0**-30, 2.0**34])
def test_the_ends_of_the_range_of_sizes(rng, scale):
    boxes = cars(rng, 40, 6, columns=7)
    scaled = boxes * np.float32([scale] * 6 + [1])
    np.testing.assert_allclose(geomops.rotated_iou(scaled, scaled), geomops.rotated_iou(boxes, boxes), atol=1e-6)


@each_form
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_odd_boxes(rng, dtype, columns):
    boxes = cast(odd_boxes(rng, 130, columns), dtype)
    for mode in MODES:
        check(boxes, boxes[:60], mode)


@pytest.mark.parametrize("size", [0, 1, 15, 16, 17, 31, 32, 33, 63, 64, 65, 95, 96, 97, 511, 512, 513, 543, 544])
def test_sizes_at_the_edges_of_tiles(rng, size):
    many, few = cars(rng, size, 20), cars(rng, 3, 20)
    check(many, few)
    check(few, many)
    check(many, cars(rng, size, 20), "iou", True)
