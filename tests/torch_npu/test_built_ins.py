"""Our torch code on NPU tensors: the CPU's values, no operation on the AI CPU, and no wait but the manual's."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from torch.testing import assert_close

import torch
from geomops.torch._compat import _gathering, ultralytics
from support.builds import REPO
from support.built_ins import BuiltIns
from support.drop_ins import each_drop_in, prepared
from support.sampling import each_sample, parts
from support.tensor_samples import GROUPS, on, tensors_of

pytestmark = pytest.mark.filterwarnings("ignore:Cannot create tensor with internal format")
PORTS = Path(os.environ.get("GEOMOPS_TEST_PORTS", REPO / ".venv-ports"))


def on_host(tensors):
    with BuiltIns():
        return [tensor.detach().cpu() for tensor in tensors]


@each_drop_in
def test_drop_ins(name):
    twin = prepared(name, "cpu")
    expected = twin.forward()
    with BuiltIns():
        case = prepared(name, "npu")
    with BuiltIns() as card:
        results = case.forward()
        gradients = case.backward(results)
    assert (card.on_ai_cpu, card.waits) == ([], case.waits)
    assert results[0].is_npu
    assert_close(on_host(results + gradients), expected + twin.backward(expected), rtol=1e-4, atol=1e-4)


@each_sample(*GROUPS, where=lambda sample: "out" not in sample.call.keywords)
def test_public_functions_and_their_gradients(make):
    def run(sample):
        variables = (tensor for index, tensor in enumerate(tensors_of(sample)) if index not in sample.constants)
        leaves = [tensor.requires_grad_() for tensor in variables if tensor.is_floating_point()]
        results = parts(sample())
        losses = [result.nan_to_num(0, 0, 0).sum() for result in results if result.requires_grad]
        gradients = torch.autograd.grad(losses, leaves, allow_unused=True) if losses else ()
        return [tensor for tensor in (*results, *gradients) if tensor is not None]

    sample = on("npu", make())
    with BuiltIns() as card:
        results = run(sample)
    assert (card.on_ai_cpu, card.waits) == ([], sample.selects)
    assert_close(on_host(results), run(on("cpu", make())), rtol=1e-4, atol=1e-4, equal_nan=True)


@pytest.mark.parametrize("options", [{}, {"multi_label": True, "max_nms": 50, "classes": [0, 2]}], ids=str)
def test_ultralytics_oriented_boxes_wait_once_for_a_batch(options):
    head = torch.rand(3, 8, 40, generator=torch.Generator().manual_seed(0))
    head[:, :4] *= 9
    with BuiltIns():
        on_card = head.npu()
    with BuiltIns() as card:
        rows = ultralytics.non_max_suppression(on_card, nc=3, rotated=True, **options)
    assert (card.on_ai_cpu, card.waits) == ([], 1)
    assert_close(on_host(rows), ultralytics.non_max_suppression(head, nc=3, rotated=True, **options))


def test_an_index_outside_its_cloud_reads_zero():
    with BuiltIns():
        features = torch.tensor([[[torch.nan, 2]], [[torch.inf, 4]]]).npu().requires_grad_()
        result = _gathering.gather(features, torch.tensor([[2, 1, -(2**63)], [1, -1, 2**63 - 1]]).npu())
        result.sum().backward()
        assert (result.flatten().tolist(), features.grad.flatten().tolist()) == ([0, 2, 0, 4, 0, 0], [0, 1, 0, 1])


@pytest.mark.parametrize(
    ("slow", "waits"),
    [
        (lambda rows: rows.sort(), 0),
        (lambda rows: rows.int().cumsum(0), 0),
        (lambda rows: torch.nn.functional.pad(rows, (0, 1)), 0),
        (lambda rows: torch.searchsorted(rows.float(), 1.0), 0),
        (lambda rows: rows.float().unique(), 1),
        (lambda rows: rows[rows > 0].sum().item(), 2),
    ],
)
def test_the_stand_in_notices(slow, waits):
    rows = torch.arange(3).npu()
    with BuiltIns() as card:
        slow(rows)
    assert (len(card.on_ai_cpu), card.waits) == (1, waits)


SELECTION = """
import site, sys
from unittest import mock
import geomops, torch
from support.built_ins import BuiltIns

site.addsitedir(sys.argv[1])
sys.modules.update(dict.fromkeys(["torchvision", "torchvision.ops", "torchvision.ops.boxes"], mock.MagicMock()))
from mmcv.ops import MultiScaleDeformableAttention
from mmdet.models.losses import FocalLoss

attention, logits, labels = MultiScaleDeformableAttention(8, 2, 1).eval(), torch.rand(6, 1, 8), torch.arange(6)

def step(move):
    levels = {"spatial_shapes": move(torch.tensor([[2, 3]])), "level_start_index": move(torch.tensor([0]))}
    found = move(attention)(move(logits), reference_points=move(logits[None, :, :, :2]), **levels)
    return FocalLoss()(found[:, 0], move(labels)).item()

expected = step(lambda each: each)
before = geomops.torch.report()
with BuiltIns():
    assert abs(step(lambda each: each.cuda()) - expected) < 1e-6
print(*(name for name, calls in geomops.torch.report().items() if calls.served > before[name].served))
"""


def test_what_mmcv_and_mmdetection_select_under_transfer_to_npu_is_ours():
    """Tensors then say `is_cuda`. The packages come from the environment of tests/ports, without torchvision."""
    if not (packages := list(PORTS.glob("lib/*/site-packages"))):
        pytest.skip(f"{PORTS} is absent")
    command = [sys.executable, "-m", "geomops", "run", "--cuda-as-npu", sys.executable, "-c", SELECTION, *packages]
    printed = subprocess.check_output(command, cwd=REPO / "tests", text=True, timeout=600)
    assert printed.splitlines()[-1].split() == [
        "mmcv.ops.focal_loss.sigmoid_focal_loss",
        "mmcv.ops.multi_scale_deform_attn.MultiScaleDeformableAttnFunction.apply",
    ]
