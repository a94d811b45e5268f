"""IoU on every back end, against known answers and the formula."""

import tracemalloc

import numpy as np
import pytest

import geomops
from geomops._tools.scenes import odd_boxes, random_boxes
from iou import reference
from support.common import (
    FLOAT_TYPES,
    HALF_TYPES,
    LAYOUTS,
    WRITABLE_LAYOUTS,
    A,
    assert_same_quotients,
    cast,
    each,
    edges,
)

pytestmark = pytest.mark.usefixtures("backend")
both_forms = each("aligned", {"pairwise": False, "aligned": True})


def check(*arguments, **options):
    assert_same_quotients(geomops.iou(*arguments, **options), reference.iou(*arguments, **options))


@each(
    "case",
    {
        "iof_divides_by_the_second": (A, [0, 0, 5, 10], {"mode": "iof"}, 1),
        "iof_not_by_the_first": ([0, 0, 5, 10], A, {"mode": "iof"}, 0.5),
        "inclusive_pixels": ([0, 0, 1, 1], [1, 0, 2, 1], {"eps": 1}, 1 / 3),
        "touching": (A, [10, 0, 20, 10], {}, 0),
        "zero_by_zero": ([5, 5, 5, 5], [5, 5, 5, 5], {}, np.nan),
        "areas_cancel": ([0, 0, 2, 2], [3, 0, 1, 2], {}, np.nan),
        "uint8_sides_wrap": (np.uint8([0, 0, 10, 10]), np.uint8([20, 20, 250, 250]), {}, 0),
    },
)
def test_known_pair(case):
    box, gtbox, options, expected = case
    assert_same_quotients(geomops.iou([box], [gtbox], **options), np.float32([[expected]]))


def test_vendor_example():
    assert_same_quotients(geomops.iou([[1, 1, 5, 3]] * 2, [[4, 2, 9, 5]] * 2, aligned=True), np.float32([[1 / 22]] * 2))


@pytest.mark.parametrize(("mode", "corner"), [("iou", 0.0003), ("iof", 0.0005)])
def test_torch_npu_example(mode, corner):
    bboxes = np.float16([[0, 0, 10, 10], [10, 10, 20, 20], [32, 32, 38, 42]])
    gtboxes = np.float16([[0, 0, 10, 20], [0, 0, 10, 10], [10, 10, 20, 20]])
    expected = [[0.5005, corner, 0], [1, 0, 0], [0, 1, 0]]
    np.testing.assert_allclose(geomops.iou(bboxes, gtboxes, mode, 0.01).T, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("eps", [0.0, -0.0])
def test_boxes_that_meet_at_minus_zero_give_plus_zero(eps):
    assert_same_quotients(geomops.iou([[-1, 0, -0.0, 1]], [[0, 0, 1, 1]], eps=eps), np.zeros((1, 1), np.float32))


@pytest.mark.parametrize(("eps", "expected"), [(0, 1 / 3), (0.01, 0.5)])
def test_eps_enters_the_intersection(eps, expected):
    overlap = geomops.iou([[0, 0, 0.02, 0.02]], [[0.01, 0, 0.03, 0.02]], eps=eps)
    assert overlap.item() == pytest.approx(expected, rel=1e-6)


def test_result_is_not_clamped():
    box = np.float32([[1000, 1000, 1000.6, 1000.6]])
    assert geomops.iou(box, box, eps=0.01).item() == pytest.approx(1.000064, abs=1e-6)


def test_integer_areas_do_not_overflow():
    overlap = geomops.iou(np.int32([[0, 0, 50000, 50000]]), np.int32([[0, 0, 50000, 25000]]))
    assert overlap.item() == pytest.approx(0.5, rel=1e-6)


def test_float16_areas_do_not_overflow():
    assert_same_quotients(
        geomops.iou(np.float16([[0, 0, 300, 300]]), np.float16([[0, 0, 300, 240]])), np.float16([[0.8]])
    )


@pytest.mark.parametrize("size", edges())
def test_tile_edges(rng, size):
    many, few = random_boxes(rng, size), random_boxes(rng, 3)
    check(many, few)
    check(few, many)
    check(many, random_boxes(rng, size), aligned=True)


@pytest.mark.parametrize("dtype", HALF_TYPES)
@pytest.mark.parametrize("size", [1, 7, 15, 16, 17, 63, 65, 127, 129, 1023, 1025, 2049, 8193])
def test_tile_edges_in_half_precision(rng, size, dtype):
    many, few = cast(random_boxes(rng, size), dtype), cast(random_boxes(rng, 5), dtype)
    check(many, few)
    check(few, many)
    check(many, many[::-1], aligned=True)


@pytest.mark.parametrize("n", [*edges(257), 100, 200])
def test_row_lengths_with_many_rows(rng, n):
    check(random_boxes(rng, 515), random_boxes(rng, n))


@pytest.mark.parametrize(("m", "n"), [(1, 1), (1, 70001), (70001, 1), (20011, 13), (257, 1025), (97, 4099)])
def test_shapes(rng, m, n):
    check(random_boxes(rng, m), random_boxes(rng, n))


def test_many_aligned_pairs(rng):
    check(random_boxes(rng, 200003), random_boxes(rng, 200003), aligned=True)


def test_a_pair_gives_the_same_bits_wherever_it_lies(rng):
    """Assigners test `overlaps == overlaps.max()`, so not even the last bit may depend on the tile."""
    box, gtbox = random_boxes(rng, 2, extent=5)
    expected = geomops.iou([box], [gtbox]).item()
    for m, n in (3, 200), (300, 7), (67, 2051):
        assert (geomops.iou(np.tile(box, (m, 1)), np.tile(gtbox, (n, 1))) == expected).all()
    assert (geomops.iou(np.tile(box, (999, 1)), np.tile(gtbox, (999, 1)), aligned=True) == expected).all()


@both_forms
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@pytest.mark.parametrize("mode", ["iou", "iof"])
@pytest.mark.parametrize("eps", [0, 0.01, 1, 1e38])
def test_odd_boxes(rng, aligned, dtype, mode, eps):
    size = 1500 if aligned else 131
    check(cast(odd_boxes(rng, size), dtype), cast(odd_boxes(rng, size), dtype), mode, eps, aligned)


@pytest.mark.parametrize("mode", ["iou", "iof"])
def test_nan_in_any_coordinate_gives_nan(mode):
    spoiled = np.where(np.eye(4), np.nan, A)
    clean = [A, [20, 20, 30, 30], [0, 0, 0, 0], [2, 2, 3, 3]]
    for aligned in False, True:
        assert np.isnan(geomops.iou(spoiled, clean, mode, aligned=aligned)).all()
        assert np.isnan(geomops.iou(clean, spoiled, mode, aligned=aligned)).all()


@pytest.mark.parametrize("scale", [1e-22, 1e-10, 1e17, 1e18])
def test_areas_near_the_ends_of_float32(rng, scale):
    check(random_boxes(rng, 70) * np.float32(scale), random_boxes(rng, 70) * np.float32(scale))


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@pytest.mark.parametrize(("m", "n", "aligned"), [(0, 5, False), (5, 0, False), (0, 0, False), (0, 0, True)])
def test_empty(m, n, aligned, dtype):
    check(np.ones((m, 4), dtype), np.ones((n, 4), dtype), aligned=aligned)


def test_empty_list():
    assert geomops.iou([], [A]).shape == (0, 1)


@both_forms
@each("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", FLOAT_TYPES[:2])
def test_views(rng, layout, dtype, aligned):
    bboxes, gtboxes = cast(random_boxes(rng, 131), dtype), cast(random_boxes(rng, 131 if aligned else 70), dtype)
    expected = reference.iou(bboxes, gtboxes, aligned=aligned)
    assert_same_quotients(geomops.iou(layout(bboxes), gtboxes, aligned=aligned), expected)
    assert_same_quotients(geomops.iou(bboxes, layout(gtboxes), aligned=aligned), expected)


@both_forms
def test_views_that_repeat_elements(rng, aligned):
    boxes = random_boxes(rng, 300)
    one_box = np.broadcast_to(boxes[0], (300, 4))
    one_value = np.broadcast_to(boxes[:, :1], (300, 4))
    windows = np.lib.stride_tricks.sliding_window_view(np.sort(boxes.ravel()[:303]), 4)
    for view in one_box, one_value, windows:
        check(view, boxes, eps=1, aligned=aligned)
        check(boxes, view, eps=1, aligned=aligned)


@both_forms
@each("layout", {"contiguous": np.array, **WRITABLE_LAYOUTS})
def test_out(rng, layout, aligned):
    bboxes, gtboxes = random_boxes(rng, 67), random_boxes(rng, 67)
    expected = reference.iou(bboxes, gtboxes, aligned=aligned)
    out = layout(np.zeros_like(expected))
    assert geomops.iou(bboxes, gtboxes, aligned=aligned, out=out) is out
    assert_same_quotients(out, expected)


def test_out_leaves_its_surroundings_alone(rng):
    whole = np.full((40, 50), -7, np.float32)
    geomops.iou(random_boxes(rng, 19), random_boxes(rng, 33), out=whole[1:39:2, 3:36])
    assert np.count_nonzero(whole == -7) == whole.size - 19 * 33


def test_out_may_be_an_input(rng):
    boxes = random_boxes(rng, 300)
    expected = reference.iou(boxes, boxes[:4])
    assert_same_quotients(geomops.iou(boxes, boxes[:4], out=boxes), expected)


@pytest.mark.slow
@pytest.mark.backends("numpy", "cpu")
def test_temporaries_do_not_grow_with_the_output(rng):
    bboxes, gtboxes = random_boxes(rng, 500), random_boxes(rng, 250_000)
    out = np.empty((500, 250_000), np.float32)
    tracemalloc.start()
    geomops.iou(bboxes, gtboxes, out=out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4 * gtboxes.nbytes
    assert_same_quotients(out[-3:], reference.iou(bboxes[-3:], gtboxes))
