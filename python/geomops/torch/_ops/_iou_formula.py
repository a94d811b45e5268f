"""Every measure of two boxes in plain torch, with the ties and clamps that give torchvision's gradients."""

from __future__ import annotations

import math

import torch
from geomops._core._penalized_iou import SHAPE_SCALE, Formula
from geomops.torch._tensors import working_type
from torch import Tensor


def measure(formula: Formula, first: Tensor, second: Tensor) -> Tensor:
    """Of boxes (..., 4) that broadcast."""
    real = working_type(first, second)
    ax0, ay0, ax1, ay1 = first.to(real).unbind(-1)
    bx0, by0, bx1, by1 = second.to(real).unbind(-1)
    margin = formula.margin
    width = torch.minimum(ax1, bx1) + margin - torch.maximum(ax0, bx0)
    height = torch.minimum(ay1, by1) + margin - torch.maximum(ay0, by0)
    # Where boxes only touch, relu has no gradient, and clamp has one up to torch 2.13.
    shared = width.relu() * height.relu() if formula.loss else width.clamp(min=0) * height.clamp(min=0)
    second_area = (bx1 - bx0 + margin) * (by1 - by0 + margin)
    if formula.mode == "iof":
        return shared / second_area
    union = (ax1 - ax0 + margin) * (ay1 - ay0 + margin) + second_area - shared
    if formula.mode == "iou":
        return shared / union

    width = torch.maximum(ax1, bx1) - torch.minimum(ax0, bx0)
    height = torch.maximum(ay1, by1) - torch.minimum(ay0, by0)
    if formula.clamps_hull:
        width, height = width.clamp(min=0), height.clamp(min=0)
    hull, eps = width * height, formula.area_eps
    if formula.is_mmdet("giou"):
        union, hull, eps = union.clamp(min=eps), hull.clamp(min=eps), 0.0
    iou = shared / (union + eps)
    if formula.mode == "giou":
        value = iou - (hull - union) / (hull + eps)
    else:
        distance = ((ax0 + ax1) / 2 - (bx0 + bx1) / 2).square() + ((ay0 + ay1) / 2 - (by0 + by1) / 2).square()
        value = iou - distance / (width.square() + height.square() + formula.diagonal_eps)
    if formula.mode == "ciou":
        taller = eps if formula.dialect else 0.0
        turn = _angle(ax1 - ax0, ay1 - ay0 + taller) - _angle(bx1 - bx0, by1 - by0 + taller)
        mismatch = turn.square() * SHAPE_SCALE
        penalty = (mismatch / (1 - iou + mismatch + formula.weight_eps)).detach() * mismatch
        value = (value - penalty.where(iou > 0.5, 0)).clamp(min=-1) if formula.is_mmdet("ciou") else value - penalty
    return 1 - value if formula.loss else value


def _angle(width: Tensor, height: Tensor) -> Tensor:
    """atan(width / height). Without height it comes from the reciprocal, whose slope is finite."""
    flat = height == 0
    angle = (height.where(flat, width) / width.where(flat, height)).atan()
    return (width.sign() * (math.pi / 2) - angle).where(flat, angle)
