"""IoU's backward pass: autograd through the plain formula, so that ties and clamps get torch's own gradients."""

from __future__ import annotations

import itertools
from typing import Any

from torch.autograd import forward_ad

import torch
from torch import Tensor


def differentiable(op: Any, bboxes: Tensor, gtboxes: Tensor, *options: Any) -> Any:
    """The autograd kernel. `torch.library.register_autograd` would make one, at a higher cost per call."""
    # In forward mode the Function refuses tangents, which would otherwise be dropped in silence.
    if ((bboxes.requires_grad or gtboxes.requires_grad) and torch.is_grad_enabled()) or forward_ad._current_level >= 0:
        return _Overlap.apply(bboxes, gtboxes, op, options)
    with torch._C._AutoDispatchBelowAutograd():
        return op(bboxes, gtboxes, *options)


class _Overlap(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, bboxes: Tensor, gtboxes: Tensor, op: Any, options: tuple[Any, ...]) -> Any:
        ctx.save_for_backward(bboxes, gtboxes)
        ctx.mode, ctx.eps, ctx.aligned, _backend = options
        with torch._C._AutoDispatchBelowAutograd():
            return op(bboxes, gtboxes, *options)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        higher_order = torch.is_grad_enabled()
        with torch.enable_grad():
            # The views keep the two sets apart in the graph, even where one is, or was computed from, the other.
            bboxes, gtboxes = (boxes.float().view(boxes.shape) for boxes in ctx.saved_tensors)
            overlap = _formula(bboxes, gtboxes, ctx.mode, ctx.eps, ctx.aligned)
        wanted = list(itertools.compress((bboxes, gtboxes), ctx.needs_input_grad))
        gradients = iter(torch.autograd.grad(overlap, wanted, gradient.float(), create_graph=higher_order))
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
