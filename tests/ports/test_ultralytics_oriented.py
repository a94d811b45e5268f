"""ultralytics' oriented boxes and its training after `register_ultralytics`, against itself."""

import contextlib
import subprocess
import sys

import numpy as np
import pytest
import ultralytics
from torch.testing import assert_close
from ultralytics.cfg import get_cfg
from ultralytics.utils import metrics, nms

import geomops
import torch
from geomops._tools.cases.rotated.scenes import cars, detections
from ports.porting import Watch, assert_as_upstream, unported, with_gradients
from support.torch_references import random_boxes

geomops.torch.register_ultralytics()

VALIDATE = {"conf_thres": 0.3, "multi_label": True, "max_time_img": 1000}


def oriented(rng, count):
    return torch.from_numpy(detections(rng, cars(rng, 12, 30), count) * np.float32([8, 8, 8, 8, 1]))


@pytest.fixture
def head(rng):
    """Whole centres stay exact under ultralytics' shift by class, and no scores tie. The second image is empty."""
    boxes = oriented(rng, 600).view(3, 200, 5).mT
    scores = torch.from_numpy(rng.permutation(2400) / 2400).float().view(3, 4, 200) ** 3
    scores[1] = 0
    return torch.cat([boxes[:, :2].round(), boxes[:, 2:4], scores, boxes[:, 4:]], 1)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"iou_thres": 0.7, "return_idxs": True},
        {"max_nms": 50},
        VALIDATE,
        {**VALIDATE, "agnostic": True, "iou_thres": 0.8, "max_det": 20},
        {**VALIDATE, "max_nms": 170, "max_det": 2**40, "return_idxs": True, "classes": [0, 3.0, 99]},
        {"classes": 2},
        {"classes": []},
        {"max_det": 0},
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["cpu", "sim"])
def test_oriented_rows(head, options, name, monkeypatch):
    monkeypatch.setenv("GEOMOPS_BACKEND", name)
    calls = assert_as_upstream(nms.non_max_suppression, head, nc=4, rotated=True, launches=3, **options)
    assert {each for each, _ in calls} == {"rotated_nms_v2_padded"}  # which does not wait


@pytest.mark.exhaustive
def test_thirty_thousand_candidates_take_under_a_gigabyte():
    program = """if True:
        import resource, torch, geomops
        from ultralytics.utils import nms
        geomops.torch.register_ultralytics()
        head = torch.rand(1, 20, 21504)
        head[:, :4] *= torch.tensor([1024, 1024, 60, 60])[:, None]
        rows = nms.non_max_suppression(head, 0.001, 0.7, nc=15, rotated=True, multi_label=True)[0]
        print(len(rows), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    """
    rows, kilobytes = map(int, subprocess.check_output([sys.executable, "-c", program]).split()[-2:])
    assert rows == 300 and kilobytes < 1e6


@pytest.mark.parametrize("floor", [0.0, 0.01])
@pytest.mark.parametrize("count", [0, 300])
def test_probiou(rng, floor, count):
    first = oriented(rng, count) / 8
    second = first + torch.from_numpy(rng.uniform(-1, 1, (count, 5))).float()
    assert_as_upstream(metrics.probiou, first.requires_grad_(), second, floor=floor, launches=2, atol=2e-5)


def test_batch_probiou(rng):
    boxes = oriented(rng, 100)
    assert_as_upstream(metrics.batch_probiou, boxes[:40], boxes[40:].numpy(), waits=["aten::lift_fresh"], atol=1e-5)


@pytest.mark.parametrize("penalty", ["GIoU", "DIoU", "CIoU"])
@pytest.mark.parametrize("xywh", [False, True])
def test_bbox_iou(penalty, xywh):
    first, second = random_boxes(7, 1, seed=1).requires_grad_(), random_boxes(9, seed=2).requires_grad_()
    assert_as_upstream(metrics.bbox_iou, first, second, xywh, launches=2, atol=1e-5, **{penalty: True})


@pytest.mark.parametrize("backend", ["numpy", "cpu", "sim"])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 2**14), (1, -(2**20)), (2**-10, 0)])
def test_ciou_of_boxes_without_area(backend, scale, shift, monkeypatch):
    """Points, lines and inverted boxes, which a model without DFL may predict, against a box and each other."""
    monkeypatch.setenv("GEOMOPS_BACKEND", backend)
    odd = torch.tensor([[5.0, 5, 5, 5], [600, 600, 600, 600], [4, 0, 4, 9], [0, 6, 9, 6], [9, 9, 0, 1], [3, 4, 3, 3]])
    odd, truth = odd * scale + shift, torch.tensor([[1.0, 2, 8, 7]]) * scale + shift
    assert_as_upstream(metrics.bbox_iou, odd[:, None], odd, xywh=False, CIoU=True, atol=2e-6)
    for sets in (odd.requires_grad_(), truth), (truth, odd):
        with unported():
            expected = with_gradients(metrics.bbox_iou, *sets, xywh=False, CIoU=True)
        assert_close(with_gradients(metrics.bbox_iou, *sets, xywh=False, CIoU=True), expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(("name", "columns"), [("yolo11n.yaml", 4), ("yolo11n-obb.yaml", 5)])
def test_a_training_step(name, columns, monkeypatch):
    torch.manual_seed(0)
    model = ultralytics.YOLO(name).model.train()
    model.args = get_cfg()
    boxes = torch.rand(6, 5) * torch.tensor([0.4, 0.4, 0.3, 0.3, 1.5]) + torch.tensor([0.3, 0.3, 0.3, 0.3, 0])
    batch = {
        "img": torch.rand(2, 3, 64, 64),
        "batch_idx": torch.arange(6.0) // 3,
        "cls": torch.arange(6.0)[:, None],
        "bboxes": boxes[:, :columns],
    }
    model.criterion = model.init_criterion()

    def step(port):
        model.zero_grad()
        with port, Watch() as watch:
            losses = model.loss(batch)[0]
            losses.sum().backward()
        gradients = torch.cat([each.grad.flatten() for each in model.parameters() if each.grad is not None])
        return losses.detach(), gradients, watch

    losses, gradients, stock = step(unported())
    assert losses.min() > 0
    for backend in "cpu", "sim":
        monkeypatch.setenv("GEOMOPS_BACKEND", backend)
        our_losses, our_gradients, watch = step(contextlib.nullcontext())
        assert_close(our_losses, losses, rtol=1e-5, atol=0)
        assert (our_gradients - gradients).abs().max() < 1e-4 * gradients.abs().max()
        assert len(watch.ours) == 3 and len(watch.waits) == len(stock.waits)
        assert len(stock.calls) - len(watch.calls) >= 200
