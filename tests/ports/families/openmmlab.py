"""The adapter of the packages that are built on mmengine and mmdetection."""

import collections.abc
import importlib
from contextlib import ExitStack
from unittest import mock

from mmdet.models import SSDHead, backbones
from mmengine import DefaultScope
from mmengine.logging import MessageHub, MMLogger
from mmengine.model import revert_sync_batchnorm
from mmengine.optim import OptimWrapper

from ports.families import configs
from ports.families.batches import batch

BESIDE = "mmdet", "mmcv"
UNTRAINED = "DeepSORT", "StrongSORT"  # trackers that are put together from models that were trained apart

# Two faults of the packages' own, which docs/ports.md names.
SSDHead.loss_cls = None
collections.Sequence = collections.abc.Sequence


def configurations(package):
    return {family: configs.chosen(package, family) for family in configs.families(package)}


class Model:
    def __init__(self, package, path):
        MMLogger.get_instance("families").setLevel("ERROR")  # or it lists every weight
        self.package, self.config = package, configs.load(package, path)
        alone = mock.patch("torch.distributed.get_world_size", return_value=1)  # MMSyncBN asks
        with DefaultScope.overwrite_default_scope(package), shallow_resnets(), alone:
            network = importlib.import_module(f"{package}.registry").MODELS.build(self.config.model)
            network.init_weights()
        for name, weight in network.named_parameters():
            if name.endswith("fc_reg.weight"):  # or QueryInst's boxes leave the image, which it does not expect
                weight.data *= 0.01
        self.network = revert_sync_batchnorm(network)

    def predict(self):
        with DefaultScope.overwrite_default_scope(self.package):
            samples = self.network.test_step(batch(self.package, self.config, training=False))
        frames = [frame for sample in samples for frame in getattr(sample, "video_data_samples", [sample])]
        assert frames and all("pred_" in str(frame.keys()) for frame in frames), "nothing was predicted"

    def step(self, optimizer):
        if self.config.model.type in UNTRAINED:
            return None
        MessageHub.get_current_instance().update_info_dict({"epoch": 0, "iter": 1})  # as a runner would
        data = batch(self.package, self.config, training=True)
        with DefaultScope.overwrite_default_scope(self.package):
            return self.network.train_step(data, OptimWrapper(optimizer))["loss"]


def shallow_resnets():
    """One block in each stage, whose blocks all use the same operators."""
    stack = ExitStack()
    for kind in vars(backbones).values():
        if isinstance(kind, type) and issubclass(kind, backbones.ResNet) and kind is not backbones.RegNet:
            shallow = {depth: (block, (1, 1, 1, 1)) for depth, (block, _) in kind.arch_settings.items()}
            stack.enter_context(mock.patch.dict(kind.arch_settings, shallow))
    return stack
