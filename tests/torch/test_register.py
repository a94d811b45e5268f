"""`register_torchvision()`, and `register()` as users meet it. tests/ports has the other packages."""

import copy
import math
import subprocess
import sys

import pytest
import torchvision
from torch.testing import assert_close
from torchvision.ops import poolers

import torch
from geomops._jobs import tally
from geomops.torch import register_torchvision, report
from geomops.torch._compat.torchvision import _registration
from support.torch_references import assert_near, random_boxes

BOXES, SCORES = torch.tensor([[0.0, 0, 10, 10], [0, 0, 10, 8], [20, 20, 30, 30]]), torch.tensor([0.9, 0.8, 0.7])
NMS = "torchvision.ops.nms"


@pytest.fixture(autouse=True)
def undone(monkeypatch):
    """Other tests take torchvision for their reference."""
    monkeypatch.setattr(tally, "_tally", tally._Tally())
    monkeypatch.setattr(poolers, "_multiscale_roi_align", poolers._multiscale_roi_align)
    yield
    _registration()._destroy()
    _registration.cache_clear()


def test_cpu_tensors_are_served():
    register_torchvision()
    register_torchvision()
    assert torchvision.ops.nms(BOXES, torch.tensor([0.9, math.nan, 0.7]), 0.5).tolist() == [0, 2]  # ours drops a NaN
    assert report()[NMS] == (1, {})


@pytest.mark.parametrize(("threshold", "kept"), [(0.5, [0, 2]), (1.01, [0, 1, 2]), (-1, [0])])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float64])
def test_the_kernel_takes_what_torchvision_takes(dtype, threshold, kept):
    register_torchvision()
    assert torchvision.ops.nms(BOXES.to(dtype).requires_grad_(), SCORES.to(dtype), threshold).tolist() == kept


@pytest.mark.skipif(not hasattr(torch.ops.torchvision, "box_iou_rotated"), reason="needs a newer torchvision")
def test_rotated_boxes():
    boxes = torch.tensor([[0.0, 0, 6, 2, 30], [1, -1, 5, 3, 50], [1, 1, 4, 2, -10]])
    expected = torchvision.ops.box_iou(boxes, boxes[1:], "cxcywhr")
    register_torchvision()
    assert_close(torchvision.ops.box_iou(boxes, boxes[1:], "cxcywhr"), expected)
    assert report()["torchvision.ops.box_iou_rotated"].served == 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "prepare",
    [
        torch.jit.script,
        torch.inference_mode(),
        torch.autocast("cpu"),
        lambda function: torch.compile(function, backend="aot_eager"),
        lambda function: torch.compile(function, backend="aot_eager", fullgraph=True),
    ],
    ids=["script", "inference", "autocast", "compile", "fullgraph"],
)
def test_every_way_of_calling_arrives(prepare):
    def keep(boxes, scores):
        return torchvision.ops.nms(boxes * 2, scores, 0.3)

    boxes, scores = random_boxes(50), torch.linspace(0, 1, 50)
    expected = keep(boxes, scores)
    register_torchvision()
    torch.compiler.reset()
    prepared = prepare(keep)
    for _ in range(3):
        assert_close(prepared(boxes, scores), expected)
    assert report()[NMS] == (3, {})


def test_a_model_of_torchvision_predicts_as_before():
    torch.manual_seed(0)
    options = {"weights_backbone": None, "num_classes": 3, "topk_candidates": 50}
    model, images = torchvision.models.detection.ssdlite320_mobilenet_v3_large(**options).eval(), torch.rand(1, 3, 9, 9)
    with torch.no_grad():
        expected = model(images)
        register_torchvision()
        assert_close(model(images), expected, rtol=0, atol=0)
    assert report()[NMS].served > 0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("prepare", "calls"),
    [
        (lambda layer: layer, (1, 0, 0)),
        (torch.autocast("cpu"), (1, 0, 0)),
        (lambda layer: torch.compile(layer, backend="aot_eager"), (1, 0, 0)),
        (torch.jit.script, (0, 3, 3)),
    ],
    ids=["eager", "autocast", "compile", "script"],
)
def test_a_pyramid_takes_one_call(prepare, calls):
    """The coarsest map has no region. One region is inverted in one axis, and so has no level."""
    maps = {f"{side}": torch.randn(2, 3, side, side, requires_grad=True) for side in (32, 16, 8)}
    boxes = [torch.tensor([[3, 4, 9, 12], [40, 9, 10, 50.0]]), torch.tensor([[5, 9, 31, 33.0]])]

    def both_ways(prepare):
        out = prepare(torchvision.ops.MultiScaleRoIAlign([*maps], 3, 2, canonical_scale=64))(
            maps, boxes, [(64, 64)] * 2
        )
        return out, torch.autograd.grad(out.square().sum(), [*maps.values()])

    expected = both_ways(lambda layer: layer)
    register_torchvision()
    assert_close(both_ways(prepare), expected)
    names = "MultiScaleRoIAlign", "roi_align", "_roi_align_backward"
    assert tuple(report()[f"torchvision.ops.{name}"].served for name in names) == calls


@pytest.mark.exhaustive
def test_mask_rcnn_predicts_and_trains_as_before():
    torch.manual_seed(0)
    options = {"weights_backbone": None, "num_classes": 3, "min_size": 160, "max_size": 160}
    model, images = torchvision.models.detection.maskrcnn_resnet50_fpn(**options), [*torch.rand(2, 3, 160, 160)]
    targets = [
        {"boxes": random_boxes(4, seed=seed) * 2, "labels": torch.arange(4) % 2 + 1, "masks": masks.byte()}
        for seed, masks in enumerate(torch.rand(2, 4, 160, 160) < 0.5)
    ]

    def run():
        trained = copy.deepcopy(model)
        torch.manual_seed(0)  # for the samplers
        losses = trained(images, targets)
        gradients = torch.autograd.grad(sum(losses.values()), [*trained.parameters()])
        with torch.no_grad():
            return losses, gradients, trained.eval()(images)

    expected = run()
    register_torchvision()
    assert_near(run(), expected)
    assert (report()["torchvision.ops.MultiScaleRoIAlign"], report()["torchvision.ops.roi_align"]) == ((4, {}), (2, {}))


JOB = """
import torch
import torchvision

class Boxes(torch.utils.data.Dataset):
    def __len__(self):
        return 3

    def __getitem__(self, index):
        return torchvision.ops.nms(torch.tensor([[0.0, 0, 1, 1]] * 2), torch.tensor([0.1, 0.2]), 0.5)

if __name__ == "__main__":
    Boxes()[0]
    for method, workers in ("fork", 2), ("spawn", 1):
        loader = torch.utils.data.DataLoader(Boxes(), num_workers=workers, multiprocessing_context=method)
        print(sum(loader).sum())
"""


def test_a_job_with_workers(tmp_path):
    (tmp_path / "job.py").write_text(JOB)
    command = [sys.executable, "-m", "geomops", "run", "--report", sys.executable, tmp_path / "job.py"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["tensor(3)"] * 2
    assert "geomops: calls from 4 processes\n" in done.stderr
    assert [NMS, "7", "0"] in map(str.split, done.stderr.splitlines())


def test_register_imports_no_package_and_spares_an_unsupported_one(tmp_path):
    (tmp_path / "ultralytics.py").write_text("__version__ = '8.3.100'")
    script = f"""
import sys, geomops
geomops.torch.register()
geomops.torch.register()
assert "torchvision" not in sys.modules and not geomops.torch.report()
import torchvision, ultralytics
assert {NMS!r} in geomops.torch.report()
geomops.torch.register_ultralytics()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    refusal = "but the installed 8.3.100 is too old"
    assert done.stderr.count(f"{refusal}. It is left as it is") == 1
    assert "Error: geomops supports ultralytics 8.3." in done.stderr and done.stderr.endswith(f"{refusal}\n")


def test_register_supplies_spconv_only_to_openpcdet(tmp_path):
    """A checkout of spconv that lies beside the job is no package."""
    for folder in "pcdet/utils", "spconv":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "pcdet/utils/__init__.py").touch()
    script = """
import importlib.util, geomops
geomops.torch.register()
assert not importlib.util.find_spec("spconv").origin
import pcdet.utils
from spconv.pytorch import SubMConv3d
assert "spconv.pytorch.conv.SparseConvolution.forward" in geomops.torch.report()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
