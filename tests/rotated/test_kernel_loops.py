"""The kernels on few cores, where small inputs already take every loop through several turns."""

import numpy as np
import pytest

import geomops
from geomops._core.rotated_iou import run_backward
from geomops._runtime.backends import host_place
from geomops._tools.cases.rotated.scenes import cars, detections, parked
from geomops._tools.scenes import tied_scores
from support.common import assert_same, assert_same_compounds, assert_same_quotients, cast


@pytest.mark.usefixtures("two_simulated_cores")
@pytest.mark.parametrize(("dtype", "columns"), [(np.float32, 5), (np.float16, 7)])
@pytest.mark.parametrize(
    ("m", "n", "aligned"), [(70, 129, False), (3, 2049, False), (1921, 35, False), (2600, 2600, True)]
)
def test_bands_and_strips(rng, m, n, aligned, dtype, columns):
    arguments = cast(cars(rng, m, 10, columns), dtype), cast(cars(rng, n, 10, columns), dtype), "iof", aligned
    assert_same_quotients(geomops.rotated_iou(*arguments), geomops.rotated_iou(*arguments, backend="numpy"))


@pytest.fixture
def check(each_simulated_chip, monkeypatch):
    """On nine cores, the first window is 192 candidates and the next 576. Labels split above 864 boxes."""
    monkeypatch.setenv("GEOMOPS_SIM_CORES", "9")

    def compare(*arguments, **options):
        assert_same(*(geomops.rotated_nms(*arguments, **options, backend=name) for name in ("sim", "numpy")))

    return compare


@pytest.mark.parametrize("limit", [5, 100, None])
def test_windows(rng, check, limit):
    check(detections(rng, cars(rng, 70, 60), 700), tied_scores(rng, 700), 0.3, max_output=limit)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("limit", [200, None])
def test_labels(rng, check, limit, dtype):
    labels = rng.integers(3, size=900).astype(dtype) << (0 if dtype == np.int32 else 32)
    check(detections(rng, cars(rng, 20, 60), 900), tied_scores(rng, 900), 0.1, labels=labels, max_output=limit)


def test_the_search_finds_needles_that_meet_at_their_tips(rng, check):
    """The two of a pair are in different windows. They lie along an axis, where a box reaches farthest."""
    first = parked(rng, 192)
    first[:, 2:] = 2.5, 0.01, 0
    second = first + np.float32([2.49, 0, 0, 0, 0])
    boxes = np.vstack([first, second])
    check(boxes, -np.arange(384), 0)
    assert len(geomops.rotated_nms(boxes, -np.arange(384), 0, backend="numpy")) == 192


@pytest.mark.slow
def test_more_kept_boxes_than_one_search_takes(rng, check):
    boxes = parked(rng, 768)
    check(np.vstack([boxes, detections(rng, boxes, 600)]), -np.arange(1368), 0.5)


@pytest.mark.parametrize("threshold", [0.05, 0.5, 0.8, 0.97])
@pytest.mark.parametrize("width", [1, 0.01, 0.003, 1e-5])
def test_the_near_test_finds_centres_as_far_apart_as_can_be(rng, check, threshold, width):
    """One box of a pair lies at the very end of the other, and their IoU is about the threshold."""
    first = parked(rng, 192)
    first[:, 2:] = 2.5, width, 0
    second = first.copy()
    second[:, 2] *= np.float32(threshold * rng.uniform(0.999, 1.004, 192))
    second[:, 0] += (first[:, 2] - second[:, 2]) / 2
    check(np.vstack([first[:96], second, first[96:]]), -np.arange(384), threshold)


@pytest.mark.parametrize("pile", [8, 31, 32, 64])
def test_pairs_are_listed_or_all_tested(rng, check, pile):
    """A group has pile * pile + 64 - pile near pairs, and up to 1024 are listed."""
    boxes = parked(rng, 64)
    boxes[:pile] = cars(rng, pile, extent=0.5) - np.float32([20, 0, 0, 0, 0])
    check(rng.permutation(boxes), -np.arange(64), 0.6)


@pytest.mark.parametrize(("labelled", "limit"), [(False, None), (False, 60), (True, None), (True, 870)])
def test_fast_nms_in_one_window_or_several_and_in_parts(rng, check, labelled, limit):
    boxes, labels = detections(rng, cars(rng, 70, 90), 900), rng.integers(3, size=900) if labelled else None
    check(boxes, tied_scores(rng, 900), 0.6, labels=labels, max_output=limit, overlap="probiou", greedy=False)


@pytest.mark.usefixtures("two_simulated_cores")
@pytest.mark.parametrize(("dtype", "columns"), [(np.float32, 5), (np.float16, 7)])
def test_tiles_of_the_backward_pass(rng, dtype, columns):
    sets = [cast(cars(rng, 2500, 3, columns), dtype) for _ in range(2)]
    result = geomops.rotated_iou(*sets, aligned=True, backend="numpy")
    found = (run_backward(host_place(name), result, result, *sets, "iou", True, True) for name in ("sim", "numpy"))
    assert_same_compounds(*found)
