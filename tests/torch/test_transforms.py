"""vmap, TorchScript and ONNX export."""

import io
import math

import onnx
import onnxruntime
import pytest
import torchvision.ops
from torch.testing import assert_close

import geomops
import torch
from geomops.torch import (
    ball_query,
    batched_nms,
    bbox_overlaps,
    box_iou,
    complete_box_iou,
    generalized_box_iou_loss,
    nms,
)
from support.torch_references import random_boxes, random_points

B, SCORES = torch.tensor([[0.0, 0, 10, 10], [0, 0, 10, 8], [20, 20, 30, 30]]), torch.tensor([0.9, 0.8, 0.7])


@pytest.fixture
def without_slow_fallback():
    torch._C._functorch._set_vmap_fallback_enabled(False)
    yield
    torch._C._functorch._set_vmap_fallback_enabled(True)


MAPPED = {
    "iou": geomops.iou,
    "aligned": lambda a, b: geomops.iou(a, b, "iof", 1, aligned=True),
    "box_iou": lambda a, b: box_iou(a.double(), b, "xywh"),
    "unequal_ranks": lambda a, b: box_iou(a, b.view(2, 3, 4)),
    "nested": lambda a, b: torch.vmap(box_iou, (0, None))(a.view(2, 3, 4), b),
    "bbox_overlaps": lambda a, b: bbox_overlaps(a, b, "iof"),
    "nms": lambda a, b: nms(a, b[:, 0], 0.5, max_output=2),
    "padded": lambda a, b: torch.cat(geomops.nms(a, b[:, 0], 0.1, padded=True)),
    "ball_query": lambda a, b: ball_query(0, 30, 2, a[None, :, :3], b[None, :, :3]),
}


@pytest.mark.parametrize("axes", [(0, 0), (0, None), (None, 1)])
@pytest.mark.parametrize("name", MAPPED)
def test_vmap_equals_a_loop(without_slow_fallback, name, axes):
    stacks = random_boxes(9, 6, seed=1), random_boxes(9, 6, seed=2)
    given = [stack[0] if axis is None else stack.movedim(0, axis) for stack, axis in zip(stacks, axes)]
    looped = [stack[:1].expand_as(stack) if axis is None else stack for stack, axis in zip(stacks, axes)]
    assert_close(torch.vmap(MAPPED[name], axes)(*given), torch.stack([*map(MAPPED[name], *looped)]), rtol=0, atol=0)


@pytest.mark.parametrize("axes", [(0, 0), (0, None)])
def test_vmap_of_iou_is_one_launch(axes):
    boxes = random_boxes(50, 3)
    with geomops.sim.profile() as profile:
        torch.vmap(lambda a, b: geomops.iou(a, b, backend="sim"), axes)(boxes, boxes if axes[1] == 0 else boxes[0])
    assert len(profile.launches) == 1


def scripted(function, *arguments):
    return torch.jit.script(function)(*arguments)


def traced(function, *arguments):
    """Traces on other tensors: of twice as many boxes, and all zero."""
    tensors = [each for each in arguments if isinstance(each, torch.Tensor)]
    examples = [torch.cat([each, each]) * 0 for each in tensors]
    return torch.jit.trace(lambda *given: function(*given, *arguments[len(given) :]), examples)(*tensors)


@pytest.mark.filterwarnings("error::torch.jit.TracerWarning")
@pytest.mark.parametrize("compiled", [scripted, traced])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.int32])
def test_torchscript_takes_what_the_eager_call_takes(compiled, dtype):
    boxes, nothing = B.to(dtype), torch.tensor([], dtype=dtype)
    calls = [
        *[(box_iou, boxes, B[:2], fmt) for fmt in ("xyxy", "xywh", "cxcywh")],
        (box_iou, boxes.expand(2, 3, 4), boxes),
        (box_iou, boxes[:0], boxes),
        (complete_box_iou, boxes, B[:2]),
        (generalized_box_iou_loss, boxes, B + 1, "sum"),
        *[(nms, boxes, SCORES.double(), threshold) for threshold in (0.5, 1.01, -1.0)],
        *[(batched_nms, boxes, SCORES, torch.tensor(ids), 0.5) for ids in ([0, 0, 1], [0.5, 1.5, 0.5])],
        (batched_nms, nothing, nothing, nothing, 0.5),
    ]
    for function, *arguments in calls:
        assert_close(compiled(function, *arguments), function(*arguments), rtol=0, atol=0)


class Detector(torch.nn.Module):
    def forward(self, boxes, scores, labels):
        keep = nms(boxes, scores, 0.5)
        return (
            keep,
            nms(boxes, scores, 1.01, max_output=2),
            nms(boxes, scores, -1.0),
            batched_nms(boxes, scores, labels, 0.5),
            batched_nms(boxes, scores, labels.float() / 2, 0.3, max_output=5),
            batched_nms(boxes[keep], scores[keep], labels[keep], 0.1),
        )


class Matcher(Detector):
    def forward(self, boxes, scores, labels):
        kept = super().forward(boxes, scores, labels)
        penalized = complete_box_iou(boxes, boxes + 1), generalized_box_iou_loss(boxes, boxes + 1)
        return *kept, box_iou(boxes[kept[0]], boxes), box_iou(boxes[None], boxes, "cxcywh"), *penalized


def detections(count):
    """With tied scores, a score of -inf, and negative coordinates, which shifting by class would get wrong."""
    scores = (random_points(count)[:, 0] * 20).floor()
    scores[:1] = -math.inf
    return random_boxes(count) - 35, scores, torch.arange(count) % 3


def test_a_scripted_module_can_be_saved():
    file = io.BytesIO()
    torch.jit.save(torch.jit.script(Detector()), file)
    file.seek(0)
    assert_close(torch.jit.load(file)(*detections(50)), Detector()(*detections(50)))


def test_torchvisions_own_models_reach_the_drop_in_through_ops_boxes(monkeypatch):
    calls = []
    monkeypatch.setattr(torchvision.ops.boxes, "batched_nms", lambda *given: calls.append(1) or batched_nms(*given))
    rpn = torchvision.models.detection.rpn.RegionProposalNetwork(None, None, 0, 0, 1, 0, *[{"testing": 9}] * 2, 0.5)
    kept, _ = rpn.eval().filter_proposals(B[None], SCORES, [(99, 99)], [3])
    assert calls and torch.equal(kept[0], B[::2])


@pytest.mark.parametrize("exporter", ["dynamo", "tracing", "scripting"])
def test_one_onnx_graph_serves_every_size(exporter, tmp_path):
    model, names, path = Matcher().eval(), ["boxes", "scores", "labels"], tmp_path / "model.onnx"
    if exporter == "dynamo":
        options = {"dynamo": True, "dynamic_shapes": [{0: torch.export.Dim("n")}] * 3, "verbose": False}
    else:
        options = {"dynamo": False, "dynamic_axes": {name: [0] for name in names}}
    if exporter == "scripting":
        model = torch.jit.script(Detector())
    torch.onnx.export(model, detections(9), path, input_names=names, **options)
    onnx.checker.check_model(path, full_check=True)
    assert {node.domain for node in onnx.load(path).graph.node} == {""}

    session = onnxruntime.InferenceSession(path)
    for inputs in (B, SCORES, torch.tensor([0, 0, 1])), detections(200), detections(1), detections(0):
        results = session.run(None, {name: tensor.numpy() for name, tensor in zip(names, inputs)})
        assert_close([*map(torch.from_numpy, results)], model(*inputs))
