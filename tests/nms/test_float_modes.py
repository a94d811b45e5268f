"""Scores of zero, in a thread that flushes subnormals: the next float after zero then equals zero."""

import numpy as np
import pytest

import geomops
from geomops._tools.scenes import clustered_boxes
from nms import reference
from support.common import assert_same
from support.float_modes import MODES, float_mode

pytestmark = [pytest.mark.backends("numpy", "cpu", "sim", "npu"), pytest.mark.usefixtures("backend")]
each_mode = pytest.mark.parametrize("mode", MODES)


def check_while_flushing(*arguments):
    with float_mode("flushing"):
        rows = geomops.non_max_suppression(*arguments)
    assert_same(rows, reference.non_max_suppression(*arguments))
    return rows


@each_mode
def test_known_answers(mode):
    boxes = np.tile(np.float32([0, 0, 1, 1]), (5000, 1))
    boxes[-1] = 0
    with float_mode(mode):
        assert geomops.nms(boxes, np.zeros(5000), 0.5, max_output=100).tolist() == [0, 4999]
        assert geomops.non_max_suppression(boxes[None, :1], [[[0.0]]], 9, 0.5, 0.0).tolist() == []


@pytest.mark.parametrize("score_threshold", [None, 0])
@pytest.mark.parametrize("seed", range(4))
def test_mostly_zero_scores(seed, score_threshold):
    rng = np.random.default_rng(seed)
    size = rng.integers(1000, 5000)
    scores = rng.choice(np.float32([0, -0.0, 0.5, -1]), (1, 1, size), p=[0.9, 0.08, 0.01, 0.01])
    check_while_flushing(clustered_boxes(rng, size, objects=4)[None], scores, 100, 0.3, score_threshold)


def test_faces_with_low_scores_zeroed(load_data):
    data = load_data("nms_ultraface")
    scores = np.where(data["scores"] < 0.25, 0, data["scores"])
    assert len(check_while_flushing(data["boxes"], scores, 300, 0.5, 0)) == 328
