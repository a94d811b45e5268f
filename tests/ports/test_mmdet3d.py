"""mmdetection3d's models after `register_mmdet3d`, against themselves over plain stand-ins."""

import copy
import importlib.util
import sys
from collections import Counter

import pytest
from mmdet3d.models.layers import box3d_nms
from mmdet3d.structures import LiDARInstance3DBoxes
from mmengine.optim import build_optim_wrapper
from torch.testing import assert_close

import geomops
import torch
from geomops._tools.cases.rotated.scenes import cars
from ports import kitti
from ports.models3d import ROOM, STREET, build, scenes
from ports.porting import Watch, unported

pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning:mmdet3d", "ignore::UserWarning:mmcv", "ignore:torch.meshgrid"
)

geomops.torch.register_mmdet3d()

SAMPLE, QUERY, NEIGHBOURS = "farthest_point_sample", "stack_ball_query", "nearest_neighbors"
# Each model's scene, the options that keep the stand-ins quick, and its calls of our operators for one prediction.
MODELS = {
    "PointPillars": ((1, 10000, STREET), {}, {"voxelize": 1, "rotated_nms": 3}),
    "PointNet++": (
        (1, 2048, [0, 0, 0, 1.4, 1.4, 2]),
        {"model.test_cfg.num_points": 2048},
        {SAMPLE: 4, QUERY: 4, NEIGHBOURS: 4},
    ),
    "VoteNet": (
        (2, 2048, ROOM),
        {"model.backbone.num_points": (1024, 512, 256, 128)},
        {SAMPLE: 5, QUERY: 5, NEIGHBOURS: 2, "points_in_boxes": 2},
    ),
    "PointRCNN": (
        (1, 2048, [0, -10, -2, 20, 10, 1]),
        {
            "model.backbone.num_points": (1024, 256, 64, 16),
            "model.test_cfg.rpn.nms_cfg.nms_pre": 400,
            "model.test_cfg.rpn.nms_cfg.nms_post": 48,
            "model.test_cfg.rpn.nms_cfg.iou_thr": 0.5,
        },
        {SAMPLE: 6, QUERY: 10, NEIGHBOURS: 4, "points_in_boxes": 2, "rotated_nms": 2},
    ),
}


def on_each_back_end(run, expected, calls, monkeypatch):
    """Returns the last calls of our operators."""
    for backend in "cpu", "sim":
        monkeypatch.setenv("GEOMOPS_BACKEND", backend)
        with Watch() as watch:
            assert_close(run(), expected, rtol=0, atol=0)
        assert Counter(name for name, _ in watch.ours) == calls
    return watch.ours


def without_geomops(run):
    with unported(), Watch() as watch:
        result = run()
    assert not watch.ours
    return result


def as_tensors(sample):
    if "pred_pts_seg" in sample:
        return {"labels": sample.pred_pts_seg.pts_semantic_mask, "scores": sample.pts_seg_logits.pts_seg_logits}
    found = sample.pred_instances_3d
    return {"labels": found.labels_3d, "scores": found.scores_3d, "boxes": found.bboxes_3d.tensor}


@pytest.mark.parametrize("name", MODELS)
def test_predict(name, monkeypatch):
    scene, options, calls = MODELS[name]
    model, _ = build(name, options, scenes(name, *scene))

    @torch.no_grad()
    def predict():
        torch.manual_seed(0)  # segmentation shuffles the points
        return [as_tensors(sample) for sample in model.test_step(scenes(name, *scene))]

    expected = without_geomops(predict)
    for cloud in expected:
        assert len(cloud["labels"].unique()) > 1 and len(cloud["scores"].unique()) >= 10
    for operator, arguments in on_each_back_end(predict, expected, calls, monkeypatch):
        if operator == "rotated_nms":
            boxes, scores, _, threshold, *_ = arguments
            assert len(geomops.rotated_nms(boxes, scores, threshold)) < len(boxes), "nothing was suppressed"


def test_votenet_takes_a_training_step(monkeypatch):
    scene, options, calls = MODELS["VoteNet"]
    model, config = build("VoteNet", options, scenes("VoteNet", *scene))

    def step():
        trained, gradients = copy.deepcopy(model).train(), {}
        for name, weight in trained.named_parameters():
            weight.register_hook(lambda gradient, name=name: gradients.update({name: gradient.clone()}))
        losses = trained.train_step(scenes("VoteNet", *scene), build_optim_wrapper(trained, config.optim_wrapper))
        return losses, gradients, trained.state_dict()

    losses, gradients, _ = expected = without_geomops(step)
    assert all(0 < loss < float("inf") for loss in losses.values())
    assert all(gradients[name].any() for name, _ in model.named_parameters() if name.endswith("weight"))
    on_each_back_end(step, expected, calls, monkeypatch)


def test_the_assigners_overlaps(rng):
    first, second = (LiDARInstance3DBoxes(cars(rng, count, columns=7)) for count in (20, 30))
    with unported():
        expected = LiDARInstance3DBoxes.overlaps(first, second)
    assert_close(LiDARInstance3DBoxes.overlaps(first, second), expected, rtol=0, atol=1e-5)
    assert expected.max() > 0.2


@pytest.mark.parametrize("threshold", [-1, 0, 0.25, 1])
@pytest.mark.parametrize("count", [0, 1, 200])
def test_aligned_3d_nms(count, threshold):
    generator = torch.Generator().manual_seed(0)
    low, sides, scores = torch.rand(count, 7, generator=generator).split(3, dim=1)
    arguments = torch.cat([low, low + sides + 0.1], 1), scores[:, 0], torch.arange(count) % 3, threshold
    with unported():
        expected = box3d_nms.aligned_3d_nms(*arguments)
    assert_close(box3d_nms.aligned_3d_nms(*arguments), expected)


def test_aligned_boxes_without_volume_meet_nothing():
    """In mmdetection3d their 0/0 suppresses, even across classes."""
    boxes, scores = torch.tensor([[0, 0, 0, 1, 1, 0.0]] * 3 + [[0, 0, 0, 1, 1, 1]]), torch.tensor([1, 2, 2, torch.nan])
    assert box3d_nms.aligned_3d_nms(boxes, scores, torch.tensor([0, 0, 1, 2]), 0.25).tolist() == [1, 2, 0]


@pytest.mark.parametrize("name", ["cpu", "sim"])
def test_kittis_average_precision(name, monkeypatch):
    monkeypatch.setenv("GEOMOPS_BACKEND", name)
    for package in "evaluation", "evaluation.functional":  # whose `__init__` needs the kits of nuScenes and Lyft
        module = importlib.util.module_from_spec(importlib.util.find_spec(f"mmdet3d.{package}"))
        monkeypatch.setitem(sys.modules, module.__name__, module)
    with kitti.interpreted():
        evaluation = importlib.import_module("mmdet3d.evaluation.functional.kitti_utils")
    found = evaluation.kitti_eval(*kitti.annotations(), ["Car"])[1]
    precisions = {kind: found[f"KITTI/Car_{kind.upper()}_AP40_moderate_strict"] for kind in kitti.EXPECTED}
    assert precisions == pytest.approx(kitti.EXPECTED)


def test_second_predicts_and_trains_alike_on_each_back_end(monkeypatch):
    """On a sixteenth of KITTI's grid. test_sparse.py has the values of its layers."""
    bounds = [0, -10, -3, 17.6, 10, 1]
    options = {
        "model.data_preprocessor.voxel_layer.point_cloud_range": bounds,
        "model.middle_encoder.sparse_shape": [41, 400, 352],
        "model.backbone.layer_nums": [0, 0],
        "model.bbox_head.anchor_generator.ranges": [[0, -10, -2.2, 17.6, 10, -2.2]] * 3,
    }
    model, config = build("SECOND", options, scenes("SECOND", 1, 1000, bounds))

    def run():
        with torch.no_grad():
            found = as_tensors(model.test_step(scenes("SECOND", 1, 1000, bounds))[0])
        trained = copy.deepcopy(model).train()
        losses = trained.train_step(
            scenes("SECOND", 1, 1000, bounds), build_optim_wrapper(trained, config.optim_wrapper)
        )
        return found, losses, trained.middle_encoder.conv_input[0].weight

    monkeypatch.setenv("GEOMOPS_BACKEND", "numpy")
    found, losses, weight = expected = run()
    assert len(found["scores"].unique()) >= 10 and all(0 < loss < float("inf") for loss in losses.values())
    assert not torch.equal(weight, model.middle_encoder.conv_input[0].weight)
    calls = {"voxelize": 2, "voxel_neighbors": 16, "rotated_nms": 3, "box_iou": 3}
    on_each_back_end(run, expected, calls, monkeypatch)
