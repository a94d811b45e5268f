"""Builds one configuration's model, predicts with it, and takes a training step.

`ADAPTERS` names the module that knows each package. To add a package, give it a module with:

    BESIDE                      other packages whose versions matter
    configurations(package)     the chosen configuration's path, by family
    Model(package, path)        with `network`; `predict()`, which raises if there is no result; and `step(optimizer)`,
                                which returns the loss, or None if the model has no training of its own
"""

import importlib
import re
from contextlib import contextmanager
from unittest import mock

import geomops
import torch

ADAPTERS = {
    "mmdet": "openmmlab",
    "mmdet3d": "detection3d",
    "mmrotate": "openmmlab",
    "mmyolo": "openmmlab",
    "pcdet": "openpcdet",
}
RUNS, NO_TRAINING = "yes", "has no training"


def adapter(package):
    return importlib.import_module(f"ports.families.{ADAPTERS[package]}")


def trial(package, path, on_error=None):
    """What came of each step, and the names of the functions that geomops served. Raises if there is no `on_error`."""

    def attempt(step, *arguments):
        try:
            return step(*arguments)
        except Exception as error:
            if on_error is None:
                raise
            on_error()
            return _cause(error)

    before = geomops.torch.report()
    torch.manual_seed(0)
    model = attempt(adapter(package).Model, package, path)
    with _as_on_a_card():
        outcomes = ["not built: " + model, ""] if isinstance(model, str) else [attempt(step, model) for step in _STEPS]
    after = geomops.torch.report()
    served = [name for name, calls in after.items() if calls.served > before.get(name, (0,))[0]]
    return {"config": path, "predicts": outcomes[0], "trains": outcomes[1], "served": served}


@contextmanager
def _as_on_a_card():
    """Under `transfer_to_npu`, tensors say `is_cuda`, and the packages then choose their compiled operators."""
    card = {"is_available": lambda: True, "current_device": lambda: "cpu", "is_current_stream_capturing": lambda: False}
    with (
        mock.patch.object(torch.Tensor, "is_cuda", True),
        mock.patch.multiple(torch.cuda, **card),
        mock.patch("mmcv.ops.multi_scale_deform_attn.IS_CUDA_AVAILABLE", True),
    ):
        yield


@torch.no_grad()
def _predict(model):
    model.network.eval()
    model.predict()
    return RUNS


def _train(model):
    model.network.train()
    weights = [weight for weight in model.network.parameters() if weight.requires_grad]
    before = [weight.detach().clone() for weight in weights]
    loss = model.step(torch.optim.SGD([{"params": weights}], 1e-4))
    if loss is None:
        return NO_TRAINING
    assert 0 < abs(loss) < float("inf"), f"the loss is {loss}"
    assert all(weight.sum().isfinite() for weight in weights), "a gradient is not finite"
    assert not all(map(torch.equal, before, weights)), "no weight moved"
    return RUNS


_STEPS = _predict, _train


def _cause(error):
    if missing := re.search(r"(\w+\.forward|\w+) was called, but that compiled module", str(error)):
        return f"lacks `{missing[1]}`"
    return f"{type(error).__name__}: {' '.join(str(error).split())[:100]}"
