"""A whole detector under `torch.compile`, with its graph breaks."""

import pytest
from mmdet.registry import MODELS
from mmengine import DefaultScope
from torch.testing import assert_close

import geomops
import torch
from ports.families import batches, configs

NMS = "mmcv.ops.nms.batched_nms"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "settings",
    [pytest.param({"backend": "eager"}, id="traced"), pytest.param({}, id="default", marks=pytest.mark.exhaustive)],
)
@torch.no_grad()
def test_yolox_predicts_as_in_eager_mode(settings):
    config = configs.load("mmdet", "yolox/yolox_tiny_8xb8-300e_coco.py")
    config.merge_from_dict(
        {
            "model.backbone.widen_factor": 0.125,
            "model.neck": {"in_channels": [32, 64, 128], "out_channels": 32},
            "model.bbox_head": {"in_channels": 32, "feat_channels": 32, "num_classes": 2},
        }
    )
    torch.manual_seed(0)
    with DefaultScope.overwrite_default_scope("mmdet"):
        model = MODELS.build(config.model)
    for layer in model.bbox_head.multi_level_conv_reg:  # boxes large enough to meet
        layer.weight *= 0.1
        layer.bias[2:] = 2
    # Let the normalisations see a batch, or the signal dies out and all scores are the same.
    for layer in model.modules():
        if hasattr(layer, "track_running_stats"):
            layer.momentum = 1
    side = batches.SIDE
    images = torch.randn(16, 3, side, side)
    model.train()(images)
    model.eval()

    def predict(detector, image):
        samples = batches.batch("mmdet", config, training=False)["data_samples"]
        return detector(image, samples, mode="predict")[0].pred_instances.to_dict()

    images = images[:3, None]
    expected = [predict(model, image) for image in images]
    candidates = sum((side // stride) ** 2 for stride in (8, 16, 32))
    assert all(1 < len(found["scores"]) < candidates for found in expected), "nothing was suppressed"
    torch.compiler.reset()
    compiled, before = torch.compile(model, **settings), geomops.torch.report()[NMS]
    assert_close([predict(compiled, image) for image in images], expected, rtol=1e-4, atol=1e-4)
    after = geomops.torch.report()[NMS]
    assert after.served > before.served and after.left == before.left
