"""mmdetection after `register_mmdet`, against itself over plain stand-ins."""

import copy
from pathlib import Path

import mmdet.models
import pytest
from mmdet.models.layers import multiclass_nms
from mmdet.models.task_modules import BboxOverlaps2D
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample, bbox
from mmengine import Config, DefaultScope
from mmengine.model import revert_sync_batchnorm
from mmengine.optim import build_optim_wrapper
from mmengine.structures import InstanceData
from torch.testing import assert_close

import geomops
import torch
from ports.porting import Watch, assert_as_upstream, unported, with_gradients
from support.torch_references import random_boxes

geomops.torch.register_mmdet()  # after mmdetection's modules have imported the function that it replaces

CONFIGS = Path(mmdet.__file__).parent / ".mim/configs"
DETECTORS = {"RetinaNet": "retinanet/retinanet_r18_fpn_1x_coco.py", "RTMDet": "rtmdet/rtmdet_tiny_8xb32-300e_coco.py"}
SIDE = 128
NAN = float("nan")
# A point, two lines, inverted in one and in both axes, an area that cancels the last box's, and unknown.
ODD_BOXES = torch.tensor(
    [[5, 5, 5, 5], [0, 5, 9, 5], [5, 0, 5, 9], [9, 0, 0, 5], [9, 9, 0, 0], [0, 2, 2, 0], [0, 0, 0, NAN], [0, 0, 2, 2]]
)
each_loss = pytest.mark.parametrize("name", ["IoULoss", "GIoULoss", "DIoULoss", "CIoULoss"])


@pytest.mark.parametrize("mode", ["iou", "iof"])
def test_the_assigners_calculator(mode):
    first, second = torch.cat([random_boxes(9, seed=1), ODD_BOXES]), torch.cat([ODD_BOXES, random_boxes(200, seed=2)])
    assert_as_upstream(BboxOverlaps2D(), first, second, mode)
    assert_as_upstream(BboxOverlaps2D(), bbox.HorizontalBoxes(first), torch.cat([second, second[:, :1]], 1), mode)
    assert_as_upstream(BboxOverlaps2D(), first[:0], second, mode)
    assert_as_upstream(bbox.bbox_overlaps, random_boxes(2, 3, 5), random_boxes(2, 3, 7, seed=1), mode)
    assert bbox.bbox_overlaps(first, second, mode).is_contiguous()


@pytest.mark.parametrize("second", [torch.float16, torch.float32, torch.float64, torch.int64])
@pytest.mark.parametrize("first", [torch.bfloat16, torch.float16, torch.float32, torch.int32])
def test_types_are_promoted_as_in_mmdetection(first, second):
    sets = random_boxes(5, seed=1).to(first), random_boxes(6, seed=2).to(second)
    with unported():
        dtype, exact = bbox.bbox_overlaps(*sets).dtype, bbox.bbox_overlaps(*(boxes.double() for boxes in sets))
    assert_close(bbox.bbox_overlaps(*sets), exact.to(dtype))


@pytest.mark.parametrize(
    "arguments",
    [
        (random_boxes(3), "giou"),
        (random_boxes(3), "iof", True),
        (random_boxes(3), "iou", False, 500),
        (random_boxes(3).requires_grad_(),),
        (torch.empty(0, 5),),
    ],
)
def test_the_rest_is_left_to_mmdetection(arguments):
    with Watch() as watch:
        result = bbox.bbox_overlaps(random_boxes(3, seed=1), *arguments)
    assert len(result) == 3 and not watch.ours


@each_loss
@pytest.mark.parametrize(
    "options", [{"reduction_override": "none"}, {"reduction_override": "sum"}, {"avg_factor": 3}, {}], ids=str
)
def test_losses(name, options):
    """With near and far pairs, a predicted point, and the empty targets of anchors that have no weight."""
    target = random_boxes(60, seed=1)
    predicted = torch.cat([target[:30] + random_boxes(30, seed=2) / 20, random_boxes(30, seed=3)])
    predicted[-1], target[-3:-1] = 5, 0
    loss, weight = getattr(mmdet.models.losses, name)(), torch.linspace(0, 1, 60)
    waits = ["aten::_local_scalar_dense"]  # the module asks whether any weight is positive
    with unported():
        expected = with_gradients(loss, predicted.requires_grad_(), target, weight, **options)
    with Watch() as watch:
        result = with_gradients(loss, predicted, target, weight, **options)
    assert_close(result, expected, rtol=1e-5, atol=1e-6)
    assert (len(watch.ours), watch.waits) == (2, waits)


@each_loss
@pytest.mark.parametrize("backend", ["numpy", "cpu", "sim"])
@pytest.mark.parametrize("scale", [1, 2**-10])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_losses_of_inverted_and_flat_boxes(name, backend, scale, dtype, monkeypatch):
    """Corners in any order, as a new network predicts them; points, near and far; and targets that are padding."""
    monkeypatch.setenv("GEOMOPS_BACKEND", backend)
    predicted, target = torch.rand(2, 600, 4, generator=torch.Generator().manual_seed(0)).to(dtype) * 60 - 10
    target[:400] = random_boxes(400, seed=1)
    target[401:500:2] = 0
    predicted[::10, 2:] = predicted[::10, :2]
    predicted[::20, 1::2] += 20_000
    loss = getattr(mmdet.models.losses, name)(reduction="none")
    sets = (predicted * scale).requires_grad_(), target * scale
    with unported():
        values, (gradients,) = with_gradients(loss, *sets)
    with Watch() as watch:
        our_values, (our_gradients,) = with_gradients(loss, *sets)
    assert watch.ours
    assert_close(our_values, values, rtol=1e-5, atol=1e-6)
    unit = gradients.abs().amax(1, keepdim=True).clamp(min=0.01 / scale)
    assert_close(our_gradients / unit, gradients / unit, rtol=0, atol=1e-4)


@pytest.mark.parametrize("mode", ["iou", "giou"])
def test_aligned_overlaps(mode):
    first, second = random_boxes(2, 9, seed=1).requires_grad_(), random_boxes(2, 9, seed=2).requires_grad_()
    assert_as_upstream(bbox.bbox_overlaps, first, second, mode, True, launches=2, atol=1e-6)
    odd = ODD_BOXES.repeat(8, 1), ODD_BOXES.repeat_interleave(8, 0)
    assert_as_upstream(bbox.bbox_overlaps, *odd, mode, True, atol=1e-6)


@pytest.mark.parametrize("per_class", [False, True])
@pytest.mark.parametrize("agnostic", [False, True])
@pytest.mark.parametrize("iou", [0.5, 0.65])
def test_our_multiclass_nms_on_real_data(load_data, iou, agnostic, per_class):
    """mmdetection rounds the IoU threshold to float32. In float64 its shift by class is exact."""
    boxes, scores = map(torch.from_numpy, map(load_data("nms_nanodet_coco").get, ("boxes", "scores")))
    if per_class:
        boxes = boxes[:, :, None] + torch.randn(*boxes.shape[:2], 80, 4, generator=torch.Generator().manual_seed(0))
    options = {"iou_threshold": torch.tensor(iou).item(), "class_agnostic": agnostic}
    found = geomops.multiclass_nms(boxes, scores, score_threshold=0.05, max_output=100, multi_label=True, **options)
    for image, table in enumerate(torch.nn.functional.pad(scores.mT, (0, 1))):
        with unported():
            expected = multiclass_nms(boxes[image].flatten(1).double(), table, 0.05, options, 100, return_inds=True)
        corners, values, labels, anchors = (part[image, : found.counts[image]] for part in found[:4])
        ours = torch.cat([corners, values[:, None]], 1), labels, 80 * anchors + labels
        assert_close(ours, expected, rtol=0, atol=0, check_dtype=False)


def batch():
    generator = torch.Generator().manual_seed(0)
    samples = []
    for seed in 1, 2:
        shapes = dict.fromkeys(("img_shape", "ori_shape"), (SIDE, SIDE))
        samples.append(DetDataSample(metainfo={**shapes, "scale_factor": (1, 1)}))
        samples[-1].gt_instances = InstanceData(bboxes=random_boxes(6, seed=seed) * 1.8, labels=torch.arange(6) * seed)
    images = torch.randint(256, (2, 3, SIDE, SIDE), generator=generator, dtype=torch.uint8)
    return {"inputs": list(images), "data_samples": samples}


@pytest.fixture(scope="module", params=DETECTORS)
def detector(request):
    """The model and its configuration. `init_weights` would fetch a backbone, so the weights are torch's own."""
    config = Config.fromfile(CONFIGS / DETECTORS[request.param])
    torch.manual_seed(0)
    with DefaultScope.overwrite_default_scope("mmdet"):
        model = revert_sync_batchnorm(MODELS.build(config.model))
    for layer in getattr(model.bbox_head, "rtm_reg", ()):  # or RTMDet's boxes are too small to meet
        torch.nn.init.constant_(layer.bias, 4)
    # Let the normalisations see a batch, or the signal dies out and all scores are the same.
    for layer in model.modules():
        if hasattr(layer, "track_running_stats"):
            layer.momentum = 1
    with torch.no_grad():
        model.train()(**model.data_preprocessor(batch()))
    return model, config


def test_predict(detector, monkeypatch):
    model, config = detector

    @torch.no_grad()
    def predict():
        return [sample.pred_instances.to_dict() for sample in model.eval().test_step(batch())]

    with unported():
        expected = predict()
    assert [len(image["scores"]) for image in expected] == [config.model.test_cfg.max_per_img] * 2
    for backend in "cpu", "sim":
        monkeypatch.setenv("GEOMOPS_BACKEND", backend)
        with Watch() as watch:
            assert_close(predict(), expected, rtol=0, atol=0)
        assert [name for name, _ in watch.ours] == ["torchvision_nms"] * 2
    for image, (_, (_, scores, *_)) in zip(expected, watch.ours):
        assert image["scores"][-1] < scores.topk(len(image["scores"])).values[-1], "nothing was suppressed"


def test_training_step(detector, monkeypatch):
    model, _ = detector

    def step():
        trained = copy.deepcopy(model).train()
        # Adam would make a whole step of the rounding in a gradient near 0.
        wrapper = build_optim_wrapper(trained, {"optimizer": {"type": "SGD", "lr": 0.01}})
        return trained.train_step(batch(), wrapper), trained.state_dict()

    with unported():
        expected = step()
    assert all(0 < loss < float("inf") for loss in expected[0].values())
    for backend in "cpu", "sim":
        monkeypatch.setenv("GEOMOPS_BACKEND", backend)
        with Watch() as watch:
            result = step()
        names = [name for name, _ in watch.ours]
        assert names[:2] == ["box_iou"] * 2 and set(names[2:]) <= {"iou_loss", "iou_backward"}
        # RTMDet's GIoU loss is ours too, and rounds otherwise.
        assert_close(result, expected, **({} if names[2:] else {"rtol": 0, "atol": 0}))
