"""IoU's backward pass: autograd through the plain formula, so that ties and clamps get torch's own gradients."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor


def save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    bboxes, gtboxes, ctx.mode, ctx.eps, ctx.aligned, _backend = inputs
    ctx.save_for_backward(bboxes, gtboxes)


def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    needed = ctx.needs_input_grad[:2]
    higher_order = torch.is_grad_enabled()
    with torch.enable_grad():
        # The views keep the two sets apart in the graph, even where one is, or was computed from, the other.
        box_sets = [boxes.float().view(boxes.shape) for boxes in ctx.saved_tensors]
        overlap = _formula(box_sets[0], box_sets[1], ctx.mode, ctx.eps, ctx.aligned)
    wanted = [boxes for boxes, need in zip(box_sets, needed) if need]
    gradients = iter(torch.autograd.grad(overlap, wanted, gradient.float(), create_graph=higher_order))
    return *(next(gradients) if need else None for need in needed), None, None, None, None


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
