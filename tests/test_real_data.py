"""Real detector output and LiDAR scans. The default run takes a part of each file; --exhaustive takes everything."""

import pytest

import geomops
import reference
from support import assert_same

pytestmark = pytest.mark.usefixtures("backend")
exhaustive = pytest.mark.exhaustive
DETECTORS = ["nms_nanodet_coco", "nms_ultraface"]
SCANS = {
    "points_kitti_000001": (0.8, 16),
    "points_nuscenes_sweep": (0.8, 16),
    "points_pcl_room_scan1": (0.2, 64),
    "points_isprs_samp12": (2.0, 32),
}


@pytest.mark.parametrize("name", ["iou_mot15_tud_stadtmitte", "iou_mot15_pets09"])
@pytest.mark.parametrize("rows", [200, pytest.param(None, marks=exhaustive)])
@pytest.mark.parametrize(("mode", "eps"), [("iou", 0), ("iof", 1)])
def test_iou_of_pedestrians(load_data, name, rows, mode, eps):
    data = load_data(name)
    arguments = data["det_boxes"][:rows], data.get("gt_boxes", data["det_boxes"]), mode, eps
    assert_same(geomops.iou(*arguments), reference.iou(*arguments))


@pytest.mark.parametrize("name", SCANS)
@pytest.mark.parametrize("centers", [96, pytest.param(2048, marks=exhaustive)])
def test_stack_ball_query_on_scans(load_data, rng, name, centers):
    points = load_data(name)["xyz"]
    arguments = points.T, rng.choice(points, centers, replace=False), [len(points)], [centers], *SCANS[name]
    assert_same(geomops.stack_ball_query(*arguments), reference.stack_ball_query(*arguments))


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
