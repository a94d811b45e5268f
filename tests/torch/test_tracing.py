"""What tracing must do beyond the single calls of test_samples.py."""

import subprocess
import sys

import pytest
from torch.export import Dim
from torch.testing import assert_close

import geomops
import geomops.torch
import torch
from support.common import each
from support.torch_references import random_boxes, random_points


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def inputs(n):
    return random_boxes(n), random_points(n)[:, 0].contiguous()


class Detector(torch.nn.Module):
    def forward(self, boxes, scores):
        kept = boxes[geomops.torch.nms(boxes, scores, 0.3)]
        return geomops.iou(kept, boxes), geomops.nms(kept, kept[:, 0], 0.1, max_output=boxes.shape[0])


def exported(strict):
    size = {0: Dim("n")}
    return torch.export.export(Detector(), inputs(20), dynamic_shapes=(size, size), strict=strict).module()


@each(
    "trace",
    {
        "compiled": lambda: torch.compile(Detector(), fullgraph=True, dynamic=True, backend="aot_eager"),
        "exported": lambda: exported(strict=False),
        "strictly_exported": lambda: exported(strict=True),
    },
)
def test_a_length_that_depends_on_data_feeds_other_operators(trace):
    traced = trace()
    with torch._dynamo.config.patch(error_on_recompile=True):
        for n in 20, 7, 50:
            assert_close(traced(*inputs(n)), Detector()(*inputs(n)))


def test_inductor_runs_forward_and_backward():
    def loss(boxes, scores):
        best = boxes.detach()[geomops.nms(boxes, scores, 0.3)]
        return geomops.iou(boxes, best + 1).sum()

    compiled = torch.compile(loss, fullgraph=True, dynamic=True)
    for n in 20, 7:
        boxes, scores = inputs(n)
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
