"""NMS of real detector output. The default run takes a part of each file; --exhaustive takes everything."""

import pytest

import geomops
from nms import reference
from support.common import assert_same
from support.shipped_data import SEQUENCES, pedestrians

pytestmark = pytest.mark.usefixtures("backend")
exhaustive = pytest.mark.exhaustive
DETECTORS = ["nms_nanodet_coco", "nms_ultraface"]


@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.parametrize(
    ("score_threshold", "limit"),
    [
        (0.25, 20),
        (0.25, 10**6),
        (0.05, 100),
        pytest.param(0.05, 10**6, marks=exhaustive),
        pytest.param(0.001, 100, marks=pytest.mark.slow),
        pytest.param(0.001, 10**6, marks=exhaustive),
    ],
)
def test_nms_onnx_on_detections(load_data, name, score_threshold, limit):
    data = load_data(name)
    arguments = data["boxes"], data["scores"], limit, 0.5, score_threshold
    assert_same(geomops.non_max_suppression(*arguments), reference.non_max_suppression(*arguments))


@pytest.mark.parametrize(("name", "limit"), [("nms_nanodet_coco", 10**6), ("nms_ultraface", 300)])
def test_nms_onnx_when_nearly_every_score_passes(load_data, name, limit):
    data = load_data(name)
    arguments = data["boxes"][:1], data["scores"][:1, :2], limit, 0.5, 0.001
    assert_same(geomops.non_max_suppression(*arguments), reference.non_max_suppression(*arguments))


@pytest.mark.parametrize("name", DETECTORS)
def test_nms_labelled_on_detections(load_data, name):
    data = load_data(name)
    boxes, scores = data["boxes"][0], data["scores"][0]
    arguments, options = (boxes, scores.max(axis=0), 0.7), {"labels": scores.argmax(axis=0), "max_output": 300}
    assert_same(geomops.nms(*arguments, **options), reference.nms(*arguments, **options))


@pytest.mark.parametrize("sequence", SEQUENCES)
@pytest.mark.parametrize("threshold", [0.3, 0.7])
def test_the_boxes_of_all_frames_at_once(sequence, threshold):
    """Each person's boxes overlap as a detector's proposals do. The files have no scores, so the taller box wins."""
    boxes, people = pedestrians(sequence, "test")
    heights = boxes[:, 3] - boxes[:, 1]
    kept = geomops.nms(boxes, heights, threshold, labels=people)
    assert_same(kept, reference.nms(boxes, heights, threshold, people))
    arguments = boxes[None], heights[None, None], len(boxes), threshold
    assert_same(geomops.non_max_suppression(*arguments), reference.non_max_suppression(*arguments))
