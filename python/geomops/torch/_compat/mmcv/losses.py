"""mmcv's sigmoid focal loss, in plain torch."""

from __future__ import annotations

from torch.nn.functional import logsigmoid, pad

import torch
from geomops._runtime import checks
from geomops.torch._compat._arguments import require_indices, require_shapes
from geomops.torch._compat._features import require_floats
from geomops.torch._tensors import widened
from torch import Tensor


def sigmoid_focal_loss(
    input: Tensor,
    target: Tensor,
    gamma: float = 2.0,
    alpha: float = 0.25,
    weight: Tensor | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Of logits (N, C) and each row's class, which is C for background. "mean" divides by N.

    `weight` (C,) weighs each row by its class, and a row of background by 1.
    """
    require_shapes(input=(input, "N, C"), target=(target, "N"), **({} if weight is None else {"weight": (weight, "C")}))
    require_floats(input=input)
    rows, classes = input.shape
    require_indices("target", target, classes + 1)
    checks.choice("reduction", reduction, ("none", "mean", "sum"))

    logits = widened(input)
    hit = target[:, None] == torch.arange(classes, device=input.device)
    margins = torch.where(hit, logits, -logits)
    # As a power of the sigmoid, the first factor would have an infinite slope for a gamma below 1.
    losses = (gamma * logsigmoid(-margins)).exp() * logsigmoid(margins)
    losses = torch.where(hit, losses * -alpha, losses * (alpha - 1))
    if weight is not None:
        row_classes = torch.where(target < 0, classes, target.long().clamp(max=classes))
        losses = losses * pad(weight.detach().to(losses.dtype), (0, 1), value=1)[row_classes, None]
    if reduction != "none":
        losses = losses.sum() / (max(rows, 1) if reduction == "mean" else 1)
    return losses if torch.is_autocast_enabled(input.device.type) else losses.to(input.dtype)
