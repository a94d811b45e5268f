"""opcheck, torch.compile and torch.export."""

import subprocess
import sys

import pytest
from torch.export import Dim
from torch.testing import assert_close

import geomops
import geomops.torch
import torch
from torch_references import random_boxes, random_points

OPS = torch.ops.geomops


def op_arguments(name, n):
    boxes, others = random_boxes(n).requires_grad_(), random_boxes(3, seed=1).requires_grad_()
    points, counts = random_points(n), torch.tensor([n // 2, n - n // 2])
    return {
        "iou": (boxes, others, "iof", 1.0, False),
        "iou_out": (torch.zeros(n, 1), boxes.detach(), boxes.detach() + 1, "iou", 0.0, True),
        "batched_iou": (random_boxes(2, n).requires_grad_(), random_boxes(2, 3, seed=1), "iou", 0.0, False),
        "stack_ball_query": (points.T, points + 0.1, counts, counts.clone(), 0.4, 3),
        "stack_ball_query_hollow": (points.T, points + 0.1, counts, counts.clone(), 0.4, 3, 0.2),
        "non_max_suppression": (boxes.detach()[None], points.T[None], 4, 0.3, 0.1, 0),
        "nms": (boxes.detach(), points[:, 0], torch.arange(n) % 2, 0.3, None),
    }[name]


@pytest.mark.parametrize("n", [0, 9])
@pytest.mark.parametrize(
    "name",
    ["iou", "iou_out", "batched_iou", "stack_ball_query", "stack_ball_query_hollow", "non_max_suppression", "nms"],
)
def test_opcheck(name, n):
    results = torch.library.opcheck(getattr(OPS, name).default, (*op_arguments(name, n), None))
    assert set(results.values()) == {"SUCCESS"}


class Detector(torch.nn.Module):
    """Every box function; some are fed by a data-dependent length."""

    def forward(self, boxes, scores):
        kept = boxes[geomops.torch.nms(boxes, scores, 0.3)]
        labels = (scores * 3).floor()
        return (
            kept,
            geomops.iou(kept, boxes),
            geomops.torch.box_iou(boxes.expand(2, -1, -1), boxes, "xywh"),
            geomops.torch.bbox_overlaps(boxes, boxes + 1, "iof", aligned=True),
            geomops.torch.batched_nms(boxes, scores, labels, 0.3, max_output=5),
            geomops.nms(kept, kept[:, 0], 0.1, max_output=boxes.shape[0]),
            geomops.non_max_suppression(boxes[None], scores[None, None], 2**63 - 1, 0.3, 0.2),
        )

    @staticmethod
    def inputs(n):
        return random_boxes(n), random_points(n)[:, 0].contiguous()


class PointNet(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.group = geomops.torch.QueryAndGroup(0.3, 4)

    def forward(self, xyz, features):
        counts = xyz.new_full((1,), xyz.shape[0], dtype=torch.int32)
        return (
            geomops.stack_ball_query(xyz.T, xyz + 0.1, counts, counts, 0.3, 4),
            geomops.torch.ball_query(0.2, 0.3, 4, xyz[None], xyz[None] + 0.1),
            *self.group(xyz, counts, xyz + 0.1, counts, features),
        )

    @staticmethod
    def inputs(n):
        return random_points(n), random_boxes(n)


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


@pytest.mark.parametrize("model", [Detector(), PointNet()], ids=["boxes", "points"])
def test_one_compiled_graph_serves_every_size(model):
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
    with torch._dynamo.config.patch(error_on_recompile=True):
        for n in 20, 7, 50:
            assert_close(compiled(*model.inputs(n)), model(*model.inputs(n)))
    assert_close(compiled(*model.inputs(0)), model(*model.inputs(0)))  # torch always compiles size 0 apart


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("model", [Detector(), PointNet()], ids=["boxes", "points"])
def test_one_exported_program_serves_every_size(model, strict):
    size = {0: Dim("n")}
    program = torch.export.export(model, model.inputs(20), dynamic_shapes=(size, size), strict=strict).module()
    for n in 50, 1, 0:
        assert_close(program(*model.inputs(n)), model(*model.inputs(n)))


def test_inductor_runs_forward_and_backward():
    def loss(boxes, scores):
        best = boxes.detach()[geomops.nms(boxes, scores, 0.3)]
        return geomops.iou(boxes, best + 1).sum()

    compiled = torch.compile(loss, fullgraph=True, dynamic=True)
    for n in 20, 7:
        boxes, scores = Detector.inputs(n)
        boxes.requires_grad_()
        results = compiled(boxes, scores), loss(boxes, scores)
        assert_close(*results)
        assert_close(*(torch.autograd.grad(result, boxes) for result in results))


def test_the_first_call_of_all_may_be_a_compiled_one():
    script = """
import torch, geomops
nms = torch.compile(lambda boxes: geomops.nms(boxes, boxes[:, 0], 0.5), fullgraph=True, backend="eager")
print(nms(torch.tensor([[0.0, 0, 1, 1]] * 2)).tolist())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=300) == "[0]\n"
