"""The NMS kernels on nine cores, where windows are short, and small inputs take every path several times.

A turn of the cores is 576 candidates. Two lists of a window can be compared, and labels split above 864 boxes.
"""

import numpy as np
import pytest

import geomops
from geomops._tools.cases.nms.awkward import SCENES
from geomops._tools.scenes import clustered_boxes, random_boxes, threshold_pairs, tied_scores
from nms import reference
from support.common import A, assert_same, each

ALL = 2**63 - 1


@pytest.fixture(autouse=True)
def nine_simulated_cores(each_simulated_chip, monkeypatch):
    monkeypatch.setenv("GEOMOPS_SIM_CORES", "9")


def check(*arguments):
    assert_same(geomops.non_max_suppression(*arguments), reference.non_max_suppression(*arguments))


def check_labelled(*arguments, **options):
    assert_same(geomops.nms(*arguments, **options), geomops.nms(*arguments, **options, backend="numpy"))


def falling(count):
    return -np.arange(count, dtype=np.float32)


@pytest.mark.parametrize(
    "threshold", [0.05, 0.5, *(pytest.param(t, marks=pytest.mark.exhaustive) for t in (0, 0.9, 1))]
)
@pytest.mark.parametrize("scene", SCENES)
def test_scenes_that_mislead_the_search(rng, scene, threshold):
    check_labelled(SCENES[scene](rng, 1200).astype(np.float32), tied_scores(rng, 1200), threshold)


@pytest.mark.parametrize("threshold", [1e-6, 0.1, 0.5, 0.7, 1 - 2**-24])
def test_the_search_misses_no_pair_near_the_threshold(rng, threshold):
    """The two boxes of a pair are in different windows. Many more that they do not touch make searching pay."""
    pairs = threshold_pairs(rng, 300, threshold)
    for first, second in (pairs[::2], pairs[1::2]), (pairs[1::2], pairs[::2]):
        check_labelled(np.vstack([first, random_boxes(rng, 560, 5000) - 6000, second]), falling(1160), threshold)


@pytest.mark.parametrize("threshold", [0.1, 0.5, 0.7])
def test_the_search_misses_no_pair_whose_cores_barely_meet(rng, threshold):
    """Boxes of one height and unlike widths, side by side, with an IoU within a few ULP of the threshold."""
    first = rng.uniform(1, 1000, 300)
    second = first * threshold ** rng.uniform(-0.9, 0.9, 300)
    shared = (first + second) * threshold / (1 + threshold) * (1 + rng.integers(-3, 4, 300) * 2.0**-24)
    y = 8 * np.arange(300)
    pairs = np.float32([[-first + shared, y, shared, y + 5], [0 * y, y, second, y + 5]]).transpose(0, 2, 1)
    boxes = np.vstack([pairs[0], random_boxes(rng, 560, 5000) - 8000, pairs[1]])
    for turned in boxes, -boxes[:, [3, 2, 1, 0]]:
        check_labelled(turned, falling(1160), threshold)


@pytest.mark.parametrize("threshold", [0.3, 0.6])
def test_a_subnormal_area_rounds_a_small_overlap_up(threshold):
    """Both areas and the intersection round to the least float, so the IoU is 1 where it should be about a quarter."""
    far = np.float32(A) + 20 * np.arange(1, 1200, dtype=np.float32)[:, None]
    first, last = np.float32([[0, 0, 1.4, 1], [0.85, 0, 2.25, 1]]) * np.float32([2**-75, 2**-74] * 2)
    kept = geomops.nms(np.vstack([first, far, last]), falling(1201), threshold)
    assert_same(kept, np.arange(1200))


@pytest.mark.parametrize("survivors", [1, 64, 191, 192, 193, 255, 256, 257, 700])
def test_survivors_in_partly_filled_slots(rng, survivors):
    """In the second window, all but these are copies of the best box."""
    boxes = np.tile(np.float32([-20, -20, -10, -10]), (1700, 1))
    boxes[576 + rng.choice(1124, survivors, replace=False)] = clustered_boxes(rng, survivors, objects=60)
    check(boxes[None], falling(1700)[None, None], ALL, 0.5)


@pytest.mark.parametrize("limit", [191, 192, 300, 576, 577, ALL])
@each("lengths", {"one": [1500], "two_shared": [90, 1500, 0, 1400, 300], "none_shared": [700] * 4 + [9] * 8})
def test_lists_of_unequal_lengths(rng, lengths, limit):
    scores = rng.permuted(np.arange(1500) < np.array(lengths)[:, None], axis=1) + tied_scores(rng, len(lengths), 1500)
    check(random_boxes(rng, 1500, 500)[None], np.float32(scores[None]), limit, 0.4, 0.74)


@pytest.mark.parametrize("step", [1, 3])
def test_one_long_chain(step):
    """Each box suppresses the next few, so no choice can be made before the one ahead of it."""
    chain = np.float32(A) + np.outer(np.arange(2000), [0, step, 0, step])
    assert_same(geomops.nms(chain, falling(2000), 0.5), np.arange(0, 2000, 3 // step + 1))


LABELS = {
    "few": lambda rng, n: rng.integers(3, size=n),
    "one": lambda rng, n: np.full(n, -7),
    "one_dominant": lambda rng, n: rng.integers(50, size=n) * (rng.random(n) < 0.3),
    "distinct": lambda rng, n: rng.permutation(n).astype(np.int32),
    "high_words": lambda rng, n: rng.integers(-9, 9, n) << 32,
    # Their hashes are the ends of int32, which as floats are the ends of the range of keys.
    "extreme_hashes": lambda rng, n: rng.choice([2**31, 2**31 - pow(0x9E3779B9, -1, 2**32), 0], n).astype(np.int32),
}


@pytest.mark.parametrize("limit", [864, 865, None])
@each("labels", LABELS)
def test_a_split_by_labels(rng, labels, limit):
    scores = tied_scores(rng, 2100)
    if limit:  # the other case also runs on a chip that saturates
        scores[::50] = np.nan
    check_labelled(random_boxes(rng, 2100, 600), scores, 0.5, labels=labels(rng, 2100), max_output=limit)


def test_sorting_ignores_what_packing_left_on_chip(rng, monkeypatch):
    """As floats, these labels are NaN."""
    monkeypatch.setenv("GEOMOPS_SIM_CORES", "1")
    boxes, scores = random_boxes(rng, 1609).astype(np.float16), tied_scores(rng, 1609).astype(np.float16)
    for count in range(1, 1610, 67):
        check_labelled(boxes[:count], scores[:count], 0.25, labels=np.full(count, -1), max_output=3)


@pytest.mark.parametrize("count", [1, 8, 9])
def test_sorting_of_a_single_block(rng, count):
    """Two classes, since one list of so few takes a kernel of its own."""
    check(clustered_boxes(rng, count, objects=2)[None], tied_scores(rng, 1, 2, count), ALL, 0.5)


@pytest.mark.parametrize("lengths", [[1400, 1400], [700] * 4, [577, 576, 1729, 1728]], ids=str)
def test_labels_that_just_reach_a_late_window(rng, lengths):
    labels = rng.permutation(rng.integers(2**40, size=len(lengths)).repeat(lengths))
    check_labelled(random_boxes(rng, len(labels), 600), tied_scores(rng, len(labels)), 0.5, labels=labels)


def test_a_split_of_no_candidates():
    kept = geomops.nms(np.ones((1200, 4)), np.full(1200, np.nan), 0.5, labels=np.arange(1200))
    assert_same(kept, np.empty(0, np.int64))


def test_a_split_whose_lists_are_cut_again(rng):
    check_labelled(clustered_boxes(rng, 14_000), tied_scores(rng, 14_000), 0.4, labels=rng.geometric(0.1, 14_000))


@pytest.mark.parametrize("count", [1, 255, 256, 257, 1023, 1024, 1025])
def test_few_boxes(rng, count):
    boxes, scores = clustered_boxes(rng, count, objects=40), tied_scores(rng, count)
    check(boxes[None, :, [2, 1, 0, 3]], scores[None, None], ALL, 0.5, 0.3)
    labels = rng.integers(2, size=count) << 32
    check_labelled(boxes.astype(np.float16), scores.repeat(2)[::2], 0.3, labels=labels, max_output=300)


@pytest.mark.parametrize(("count", "launches"), [(256, 1), (1024, 3), (17_640, 12)])
def test_launches_of_one_list(monkeypatch, count, launches):
    monkeypatch.setenv("GEOMOPS_SIM_SOC", "Ascend910B2")
    monkeypatch.delenv("GEOMOPS_SIM_CORES", raising=False)
    with geomops.sim.profile() as profile:
        geomops.non_max_suppression(np.ones((1, count, 4), np.float32), np.float32([[np.zeros(count)]]), ALL, 0.5, 0.5)
    assert len(profile.launches) == launches


@pytest.mark.slow
@each(
    "scores",
    {"tied": tied_scores, "falling": lambda _, count: falling(count), "equal": lambda _, count: np.ones(count, "f4")},
)
def test_cores_share_a_merge(rng, scores):
    """No two labels are equal, so the result is the whole ranking."""
    given = scores(rng, 33_000)
    kept = geomops.nms(np.tile(np.float32(A), (33_000, 1)), given, 0.5, labels=np.arange(33_000))
    assert_same(kept, np.argsort(-given, kind="stable"))


SWEPT = 20_100


def far_and_wide(rng, objects=12_000):
    """A long strip, so that the ranges of a sweep are short."""
    boxes = random_boxes(rng, objects, 300, 10, 30) + np.outer(rng.random(objects) * 200_000, [1, 0, 1, 0])
    return np.float32(boxes[rng.integers(objects, size=SWEPT)] + rng.normal(0, 2, (SWEPT, 4)))


def with_wide_twins(rng):
    """Each narrow box is at one end of a wide one that it just suppresses, with many others between their corners."""
    boxes = far_and_wide(rng)
    boxes[:400] = (np.float32([0, 400, 2000, 401]) + np.outer(np.arange(200), [900, 2, 900, 2])).repeat(2, axis=0)
    boxes[1:400:4, 0] += 1399
    boxes[3:400:4, 2] -= 1399
    boxes[400:410] = np.float32([0, 900, 9e4, 999]) + np.outer(
        rng.random(10) * 1e5, [1, 0, 1, 0]
    )  # ranges are given up
    return boxes


def with_a_column(rng):
    boxes = far_and_wide(rng)
    boxes[:5000] = np.float32([5e4, 0, 5e4 + 10, 10]) + np.outer(np.arange(5000), [0, 4, 0, 4])
    return boxes


def with_empty_boxes(rng):
    boxes = far_and_wide(rng)
    boxes[::40, 2] = boxes[::40, 0]
    boxes[1::40] = boxes[1::40, [2, 1, 0, 3]]
    boxes[2:10] = np.float32([[0, 0, 1.4, 1], [0.85, 0, 2.25, 1]] * 4) * np.float32([2**-75, 2**-74] * 2)
    return boxes


def test_a_sweep(rng):
    check_swept(with_wide_twins(rng), np.float32(rng.integers(500, size=SWEPT)), 0.3)


def check_swept(*arguments, **options):
    assert_same(geomops.nms(*arguments, **options), geomops.nms(*arguments, **options, backend="numpy"))


@pytest.mark.slow
@each(
    "scene",
    {
        "column": with_a_column,
        "empty": with_empty_boxes,
        "too_few_objects": lambda rng: far_and_wide(rng, 300),
    },
)
def test_scenes_that_mislead_a_sweep(rng, scene):
    check_swept(scene(rng), rng.random(SWEPT, np.float32), 0.3)


@pytest.mark.slow
def test_a_sweep_of_boxes_and_scores_that_are_not_numbers(rng):
    boxes, scores = far_and_wide(rng), rng.random(SWEPT, np.float32)
    boxes[rng.integers(SWEPT, size=40), np.arange(40) % 4] = np.repeat([np.nan, np.inf, -np.inf, 1e30], 10)
    scores[::300] = np.nan
    check_swept(boxes, scores, 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("centers", [0, 1])
def test_a_sweep_in_onnx_form(rng, centers):
    boxes, scores = with_wide_twins(rng), rng.random((1, 1, SWEPT), np.float32)
    scores[..., 500:550] = 0
    low, high = boxes[:, :2], boxes[:, 2:]
    boxes = np.hstack([(low + high) / 2, high - low] if centers else [high, low])
    check(boxes[None], scores, ALL, 0.3, 0.0, centers)


@pytest.mark.slow
def test_a_limit_cuts_what_a_sweep_has_kept(rng):
    boxes = far_and_wide(rng, 1_000_000)
    boxes = np.vstack([boxes, boxes[:3000] + np.float32([0, 400, 0, 400])])
    check_swept(boxes, tied_scores(rng, len(boxes)), 0.5, max_output=20_000)
