"""Faster R-CNN and Mask R-CNN after `register_mmdet`, against themselves over plain stand-ins."""

import copy
from pathlib import Path

import mmdet.models
import numpy as np
import pytest
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmdet.structures.mask import BitmapMasks
from mmengine import Config, DefaultScope
from mmengine.structures import InstanceData
from torch.testing import assert_close

import geomops
import torch
from ports.porting import Watch, unported
from support.torch_references import assert_near, random_boxes

geomops.torch.register_mmdet()

CONFIGS = Path(mmdet.__file__).parent / ".mim/configs"
FASTER, MASK = "faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py", "mask_rcnn/mask-rcnn_r50_fpn_1x_coco.py"
EXTRACTOR = "mmdet.models.roi_heads.roi_extractors.SingleRoIExtractor.forward"
SIDE = 128
MAPS = [torch.arange(6.0 * side**2).sin().view(2, 3, side, side).requires_grad_() for side in (32, 16, 8, 4)]
# What makes Mask R-CNN small enough for CI, with regions on three of its maps.
NARROW = {
    "backbone.depth": 18,
    "backbone.base_channels": 8,
    "neck.in_channels": [8, 16, 32, 64],
    **dict.fromkeys(["neck.out_channels", "rpn_head.in_channels", "rpn_head.feat_channels"], 16),
    **{f"roi_head.{part}_roi_extractor.out_channels": 16 for part in ("bbox", "mask")},
    **{f"roi_head.{part}_roi_extractor.finest_scale": 16 for part in ("bbox", "mask")},
    **{f"roi_head.{part}_head.in_channels": 16 for part in ("bbox", "mask")},
    "roi_head.bbox_head.fc_out_channels": 32,
    "roi_head.mask_head.conv_out_channels": 8,
    **dict.fromkeys(["train_cfg.rpn_proposal.nms_pre", "test_cfg.rpn.nms_pre"], 15),
    "test_cfg.rcnn.max_per_img": 10,
}


def extractor(**layer):
    layer = {"type": "RoIAlign", "output_size": 2, **layer}
    return mmdet.models.SingleRoIExtractor(layer, 3, [4, 8, 16, 32], finest_scale=8)


def extracted(layer, rois, *factor):
    out = layer(MAPS, rois, *factor)
    return out, torch.autograd.grad(out.square().sum(), MAPS)


@pytest.mark.parametrize("factor", [(), (1.5,)])
def test_the_extractor_makes_one_call_and_does_not_wait(factor):
    """The coarsest map has no region. One region is inverted in one axis, and so has no level."""
    rois = torch.tensor(
        [[0, 3, 4, 9, 12], [1, 5, 9, 31, 33], [0, 40, 9, 10, 50], [1, 20, 20, 70, 80], [0, 7, 7, 7, 7.0]]
    )
    with unported():
        expected = extracted(extractor(), rois, *factor)
    with Watch() as watch:
        actual = extracted(extractor(), rois, *factor)
    assert_close(actual, expected)
    assert ([name for name, _ in watch.ours], watch.waits) == (["roi_align", "roi_align_backward"], [])
    assert not any(each.any() for each in extracted(extractor(), rois[:0], *factor)[1])


def test_other_layers_are_left_to_the_extractor():
    with Watch() as watch:
        extracted(extractor(pool_mode="max", sampling_ratio=2), torch.tensor([[0, 3, 4, 9, 12], [1, 5, 9, 31, 33.0]]))
    assert [len(arguments[0]) for name, arguments in watch.ours if name == "roi_align"] == [1, 1]


def batch():
    generator, samples = torch.Generator().manual_seed(0), []
    y, x = np.ogrid[:SIDE, :SIDE]
    for seed in 1, 2:
        boxes = random_boxes(4, seed=seed) * 1.8
        discs = [np.hypot(2 * x - x0 - x1, 2 * y - y0 - y1) < x1 - x0 for x0, y0, x1, y1 in boxes.tolist()]
        shapes = dict.fromkeys(("img_shape", "ori_shape"), (SIDE, SIDE))
        samples.append(DetDataSample(metainfo={**shapes, "scale_factor": (1, 1)}))
        masks = BitmapMasks(np.uint8(discs), SIDE, SIDE)
        samples[-1].gt_instances = InstanceData(bboxes=boxes, labels=torch.arange(4) * seed, masks=masks)
    images = torch.randint(256, (2, 3, SIDE, SIDE), generator=generator, dtype=torch.uint8)
    return {"inputs": list(images), "data_samples": samples}


@pytest.fixture(
    scope="module",
    params=[
        pytest.param((MASK, NARROW), id="narrow Mask R-CNN"),
        pytest.param((FASTER, {}), id="Faster R-CNN", marks=pytest.mark.exhaustive),
        pytest.param((MASK, {}), id="Mask R-CNN", marks=pytest.mark.exhaustive),
    ],
)
def detector(request):
    """The model and the back ends to try. The weights are torch's own, so every class has about the same score."""
    path, changes = request.param
    config = Config(Config.fromfile(CONFIGS / path).model)
    config.merge_from_dict({**changes, "test_cfg.rcnn.score_thr": 0.013, "backbone.norm_eval": False})
    torch.manual_seed(0)
    with DefaultScope.overwrite_default_scope("mmdet"):
        model = MODELS.build(config._cfg_dict)
    torch.nn.init.normal_(model.roi_head.bbox_head.fc_cls.weight, std=0.5)
    return model, ("cpu", "sim") if changes else ("cpu",)


def served():
    return [geomops.torch.report()[name].served for name in (EXTRACTOR, "mmcv.ops.roi_align.roi_align")]


def test_predict(detector, monkeypatch):
    model, backends = detector

    @torch.no_grad()
    def predict():
        return [sample.pred_instances.to_dict() for sample in model.eval().test_step(batch())]

    with unported():
        expected = predict()
    assert all(len(image["scores"]) >= 10 for image in expected)
    for backend in backends:
        monkeypatch.setenv("GEOMOPS_BACKEND", backend)
        before = served()
        assert_near(predict(), expected)
        assert np.subtract(served(), before).tolist() == [1 + model.with_mask, 0]


def test_training_step(detector, monkeypatch):
    model, backends = detector

    def step():
        trained = copy.deepcopy(model).train()
        torch.manual_seed(0)  # for the samplers
        total, losses = trained.parse_losses(trained(**trained.data_preprocessor(batch(), True), mode="loss"))
        total.backward()
        return dict(losses), {name: each.grad for name, each in trained.named_parameters() if each.requires_grad}

    with unported():
        expected = step()
    assert all(0 < loss < float("inf") for name, loss in expected[0].items() if name != "acc")
    for backend in backends:
        monkeypatch.setenv("GEOMOPS_BACKEND", backend)
        before = served()
        assert_near(step(), expected)
        assert np.subtract(served(), before).tolist() == [1 + model.with_mask, 2 * model.with_mask]  # mask targets
