"""IoU's backward pass is autograd through the plain formula, so that ties and clamps get torch's own gradients."""

from __future__ import annotations

import itertools
from typing import Any

import torch
from geomops._ops.iou import run
from geomops._runtime import checks
from geomops._runtime.place import Place
from geomops.torch._operator import Operator
from geomops.torch._tensors import float_type
from torch import Tensor

_ARGUMENTS = "Tensor bboxes, Tensor gtboxes, str mode, float eps, bool aligned"


def _empty(bboxes: Tensor, gtboxes: Tensor, mode: str, eps: float, aligned: bool) -> Tensor:
    shape = *bboxes.shape[:-1], 1 if aligned else gtboxes.shape[-2]
    return bboxes.new_empty(shape, dtype=float_type("bboxes", bboxes))


def _run_into(place: Place, out: Any, *arguments: Any) -> None:
    run(place, *arguments, out=out)  # type: ignore[misc]


def _run_batches(place: Place, bboxes: Any, gtboxes: Any, mode: str, eps: float, aligned: bool) -> Any:
    """(B, m, 4) and (B, n, 4) give (B, m, n). The loop is inside an operator so that B can stay dynamic."""
    shape = *bboxes.shape[:-1], 1 if aligned else gtboxes.shape[-2]
    out = place.empty(shape, checks.float_type("bboxes", place.type_name(bboxes)))
    for batch in range(len(out)):
        run(place, bboxes[batch], gtboxes[batch], mode, eps, aligned, out[batch])
    return out


iou = Operator("iou", _ARGUMENTS, run, _empty, widened=("bboxes", "gtboxes"))
batched_iou = Operator("batched_iou", _ARGUMENTS, _run_batches, _empty)
# torch.compile fails on a mutating operator with an argument named "mode".
iou_out = Operator(
    "iou_out", f"Tensor(a!) out, {_ARGUMENTS.replace('mode', 'kind')}", _run_into, lambda *_: None, result="()"
)


def into(out: Any, bboxes: Any, gtboxes: Any, *options: Any) -> Tensor:
    if not isinstance(out, Tensor):
        raise TypeError(f"out must be a tensor, like the boxes, got {type(out).__name__}")
    if torch.is_grad_enabled() and any(getattr(each, "requires_grad", False) for each in (out, bboxes, gtboxes)):
        raise ValueError("out cannot be used where a tensor requires a gradient; leave it out, or use torch.no_grad()")
    iou_out(out, bboxes, gtboxes, *options)
    return out


class _Overlap(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, operator: Operator, bboxes: Tensor, gtboxes: Tensor, *options: Any) -> Any:
        ctx.save_for_backward(bboxes, gtboxes)
        ctx.mode, ctx.eps, ctx.aligned, _backend = options
        return operator.below_autograd(bboxes, gtboxes, *options)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        higher_order = torch.is_grad_enabled()
        saved = ctx.saved_tensors
        real = torch.float64 if any(boxes.dtype == torch.float64 for boxes in saved) else torch.float32
        with torch.enable_grad():
            # The views keep the two sets apart in the graph, even where one is, or was computed from, the other.
            bboxes, gtboxes = (boxes.to(real).view(boxes.shape) for boxes in saved)
            overlap = _formula(bboxes, gtboxes, ctx.mode, ctx.eps, ctx.aligned)
        wanted = list(itertools.compress((bboxes, gtboxes), ctx.needs_input_grad[1:]))
        gradients = iter(torch.autograd.grad(overlap, wanted, gradient.to(real), create_graph=higher_order))
        return tuple(next(gradients) if needed else None for needed in ctx.needs_input_grad)


def _formula(bboxes: Tensor, gtboxes: Tensor, mode: str, eps: float, aligned: bool) -> Tensor:
    ax0, ay0, ax1, ay1 = bboxes.unsqueeze(-2).unbind(-1)
    gx0, gy0, gx1, gy1 = gtboxes.unsqueeze(-2 if aligned else -3).unbind(-1)
    width = (torch.minimum(ax1, gx1) + eps - torch.maximum(ax0, gx0)).clamp(min=0)
    height = (torch.minimum(ay1, gy1) + eps - torch.maximum(ay0, gy0)).clamp(min=0)
    intersection = width * height
    gt_area = (gx1 - gx0 + eps) * (gy1 - gy0 + eps)
    if mode == "iof":
        return intersection / gt_area
    return intersection / ((ax1 - ax0 + eps) * (ay1 - ay0 + eps) + gt_area - intersection)


iou.differentiate(_Overlap)
batched_iou.differentiate(_Overlap)
