"""The contract of points in boxes, on every back end."""

import numpy as np
import pytest

import geomops
from geomops._tools.cases.points_in_boxes.scenes import on_faces, scene
from geomops._tools.scenes import spoiled
from points_in_boxes.reference import assert_both_modes, check
from support.common import FLOAT_TYPES, cast, edges

pytestmark = pytest.mark.usefixtures("backend")
NAN, INF = np.nan, np.inf
BOX = [1, 2, 3, 4, 2, 6, 0]  # from (-1, 1, 0) to (3, 3, 6)


def assert_held(box, inside, outside, margin=0.0):
    expected = np.array([True] * len(inside) + [False] * len(outside)).reshape(1, -1, 1)
    assert_both_modes(np.float32([inside + outside]), np.float32([[box]]), expected, margin)


def beside(value, towards):
    return np.nextafter(np.float32(value), np.float32(towards))


def test_the_top_and_bottom_are_inside_and_the_sides_are_not():
    inside = [[1, 2, 0], [1, 2, 6], [beside(3, 0), 2, 3], [1, beside(3, 0), 3]]
    assert_held(BOX, inside, [[-1, 2, 3], [3, 2, 3], [1, 1, 3], [1, 3, 3], [1, 2, beside(6, 7)], [1, 2, -1e-6]])


def test_the_heading_turns_x_towards_y():
    assert_held(
        [0, 0, 0, 10, 1, 1, np.pi / 6], [[3.46, 2, 0], [-3.46, -2, 0]], [[3.46, -2, 0], [4, 0, 0], [2, 3.46, 0]]
    )


def test_the_margin_moves_the_sides_only():
    assert_held(BOX, [[3.4, 3.4, 6]], [[3.5, 2, 3], [1, 0.5, 3], [1, 2, 6.1]], margin=0.5)
    assert_held(BOX, [[2.4, 2.4, 6]], [[2.5, 2, 3], [1, 1.5, 3]], margin=-0.5)


def test_boxes_without_volume():
    origin = [[0, 0, 0]]
    for sides in [0, 1, 1], [1, 0, 1], [-1, -1, 1], [1, 1, -1]:
        assert_held([0, 0, 0, *sides, 0], [], origin)
    assert_held([0, 0, 0, 1, 1, 0, 0], origin, [[0, 0, 1e-40]])
    assert_held([0] * 7, origin, [[1e-5, 0, 0]], margin=1e-5)  # as OpenPCDet's padding does


@pytest.mark.parametrize("column", range(7))
def test_a_nan_is_in_nothing_and_holds_nothing(column):
    box = np.where(np.arange(7) == column, NAN, BOX).tolist()
    assert_held(box, [], [BOX[:3]])
    assert_held(BOX, [], [np.where(np.arange(3) == column % 3, NAN, BOX[:3]).tolist()])


def test_infinities():
    assert_held([1, 2, 3, 4, 2, INF, 0], [[1, 2, -3e38], [1, 2, INF]], [[9, 2, 3], [INF, 2, 3]])
    assert_held([1, 2, 3, INF, 2, 6, 0], [[-3e38, 2, 3], [500, 2, 3]], [[1, 4, 3], [INF, 2, 3]])
    assert_held([*BOX[:6], INF], [], [BOX[:3]])


def test_the_lowest_box_wins_wherever_it_lies():
    """Point i lies in box i and in all after it."""
    boxes = np.float32([[[0, 0, 0, 2 * i + 1, 1, 1, 0] for i in range(2200)]])
    points = np.float32([[[i, 0, 0] for i in [*edges(2049), 0, 2199, 2200]]])
    assert geomops.points_in_boxes(points, boxes)[0].tolist() == [*edges(2049), 0, 2199, -1]


@pytest.mark.parametrize("shape", [(0, 5, 3), (2, 0, 3), (2, 5, 0), (0, 0, 0)])
def test_nothing(rng, shape):
    assert_both_modes(*scene(rng, *shape), np.zeros(shape, bool))


@pytest.mark.parametrize("margin", [0, 0.01, -0.3])
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_crowded_clouds(rng, dtype, margin):
    counts = check(*(cast(array, dtype) for array in scene(rng, 3, 400, 40)), margin).sum(axis=2)
    assert {0, 1, 2} <= set(counts.flat)


def test_points_at_every_edge(rng):
    points, boxes = scene(rng, 1, 8193, 5)
    for count in edges():
        check(points[:, :count], boxes)


def test_boxes_at_every_edge(rng):
    points, boxes = scene(rng, 1, 41, 1025)
    for count in [*edges(1025), 767, 768, 769]:
        check(points, boxes[:, -count:])


@pytest.mark.parametrize("origin", [0, 70, 5e4])
@pytest.mark.parametrize("turns", [0, 1000])
def test_points_within_rounding_of_a_face(rng, origin, turns):
    boxes = scene(rng, 1, 0, 30)[1] + np.float32([origin, -origin, 0, 0, 0, 0, turns * 2 * np.pi])
    boxes[0, :9, 6] = np.arange(-4, 5) * np.pi / 2
    assert 0.1 < check(on_faces(rng, boxes[0], 1500)[None], boxes).any(axis=2).mean() < 0.9


def test_odd_values_give_the_statements_answer(rng):
    points, boxes = (spoiled(rng, array) for array in scene(rng, 2, 300, 600))
    assert_both_modes(points, boxes, geomops.points_in_boxes(points, boxes, "all", backend="numpy"))


def test_clouds_may_share_their_boxes_or_their_points(rng):
    points, boxes = scene(rng, 70, 20, 9)
    check(points, np.broadcast_to(boxes[:1], boxes.shape))
    check(np.broadcast_to(points[:1], points.shape), boxes)
