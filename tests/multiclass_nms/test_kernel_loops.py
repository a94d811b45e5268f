"""The kernels on two cores, where small inputs take every path several times. NumPy gives the expected result."""

import numpy as np
import pytest

import geomops
from geomops._tools.cases.multiclass_nms.heads import with_classes_last
from geomops._tools.scenes import random_boxes
from multiclass_nms.reference import USUAL, scene
from support.common import STRIDED_LAYOUTS, A, assert_same, each

pytestmark = pytest.mark.usefixtures("two_simulated_cores")
SAMPLES = 512
each_layout = each("layout", {"anchors_last": np.asarray, "classes_last": with_classes_last})


def check(boxes, scores, **options):
    options = {**USUAL, **options}
    found = geomops.multiclass_nms(boxes, scores, **options)
    assert_same(found, geomops.multiclass_nms(boxes, scores, **options, backend="numpy"))
    return found


def check_ranking(scores, most, **options):
    """Nothing is suppressed, so the result shows the whole ranking."""
    boxes = np.zeros((len(scores), scores.shape[2], 4), np.float32)
    return check(boxes, scores, max_candidates=most, max_output=most, iou_threshold=1, **options)


@each_layout
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("multi_label", [False, True])
def test_several_tiles_pieces_and_slices_on_a_core(rng, layout, dtype, multi_label):
    boxes, scores = scene(rng, 3, 21, 1500)
    options = {"score_threshold": 0.7, "multi_label": multi_label, "classes": range(1, 21)}
    check(boxes.astype(dtype), layout(scores.astype(dtype)), **options)


@pytest.mark.parametrize("passed", [1023, 1025, 2041, 2048, 2049, 8200])
def test_runs_of_one_slice(rng, passed):
    scores = scene(rng, 2, 1, 8300)[1] + np.float32(rng.permutation(8300) < passed)
    assert (check_ranking(scores, 300, score_threshold=0.74).counts == 300).all()


def test_the_whole_ranking_of_merged_slices(rng, monkeypatch):
    monkeypatch.setenv("GEOMOPS_SIM_CORES", "9")
    scores = scene(rng, 1, 40, 2500)[1]
    assert check_ranking(scores, 2200, score_threshold=0.71, multi_label=True).counts == 2200


def test_more_anchors_than_a_slice_takes(rng):
    scores = scene(rng, 2, 2, 17_000)[1]
    for multi_label in False, True:
        check_ranking(scores, 200, score_threshold=0.72, multi_label=multi_label)


def sampled(classes, anchors):
    """Where the kernel takes its sample of an image's scores."""
    steps = np.arange(SAMPLES)
    return (steps * 0x9E3779B9 % 2**32) * classes >> 32, steps * anchors // SAMPLES


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("sample", ["fair", "too_high", "too_low", "all_equal", "none_allowed"])
def test_no_result_depends_on_the_sample(rng, sample, dtype):
    scores = rng.random((3, 40, 500), np.float32) / 2
    if sample == "all_equal":
        scores[:] = 0.5
    elif sample != "fair":
        scores[(1, *sampled(40, 500))] = np.linspace(0.6, 1, SAMPLES) if sample == "too_high" else 0
    classes = [] if sample == "none_allowed" else None
    check_ranking(scores.astype(dtype), 150, multi_label=True, classes=classes)


@pytest.mark.parametrize("most", [6000, None])
@pytest.mark.parametrize("cores", ["2", "9"])
def test_a_first_window_with_a_ranking_of_its_own(rng, monkeypatch, cores, most):
    """The images end in that window, at the limit or for lack of candidates; or later, with a sample that misleads."""
    monkeypatch.setenv("GEOMOPS_SIM_CORES", cores)
    boxes, scores = np.stack([random_boxes(rng, 900, 3000)] * 5), rng.random((5, 40, 900), np.float32) / 2
    scores[1] *= rng.random((40, 900)) < 0.004
    boxes[1:, :890] = A
    scores[(3, *sampled(40, 900))] = np.linspace(0.6, 1, SAMPLES)
    boxes[4] = A
    scores[2:4, :, 890:] *= 0.98
    options = {"score_threshold": 0.01, "multi_label": True, "class_agnostic": True}
    assert check(boxes, scores, **options, max_output=11, max_candidates=most).counts[[0, 2, 4]].tolist() == [11, 11, 1]


def test_the_sample_is_where_these_tests_expect_it(rng, monkeypatch):
    """With its bound too high, the second launch has work to do."""
    monkeypatch.setenv("GEOMOPS_SIM_SOC", "Ascend910B2")
    scores = rng.random((3, 40, 500), np.float32) / 2
    scores[(1, *sampled(40, 500))] = np.linspace(0.6, 1, SAMPLES)
    with geomops.sim.profile() as profile:
        check_ranking(scores, 150, multi_label=True)
    first, second = (launch.microseconds for launch in profile.launches if launch.kernel.endswith("Rank"))
    assert second > first


@pytest.mark.parametrize("limit", [70, 600])
@pytest.mark.parametrize("agnostic", [False, True])
def test_images_that_end_in_different_windows(rng, limit, agnostic):
    """Copies of one box come first in each image: none, a window's worth, and all."""
    boxes = np.stack([random_boxes(rng, 1500, 3000)] * 3)
    boxes[1, :700] = boxes[2] = A
    scores = np.float32(np.linspace(1, 0.5, 1500) * np.ones((3, 2, 1)))
    found = check(boxes, scores, multi_label=True, class_agnostic=agnostic, max_output=limit)
    assert found.counts.tolist() == [limit, limit, 1 if agnostic else 2]


@each("layout", {name: STRIDED_LAYOUTS[name] for name in ("one_of_85_channels", "every_other_element", "transposed")})
@pytest.mark.parametrize("multi_label", [False, True])
def test_more_classes_than_a_tile_takes(rng, layout, multi_label):
    boxes, scores = scene(rng, 2, 2600, 3)
    scores[:, :2500] -= np.float32(rng.random((2, 2500, 3)) < 0.99)
    check(layout(boxes), layout(scores), multi_label=multi_label, classes=range(5, 2600))
