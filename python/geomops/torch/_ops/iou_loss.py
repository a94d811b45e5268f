"""The box losses, and the backward kernel that they share with aligned overlaps."""

# mypy: allow-untyped-calls
from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import torch
from geomops._core._penalized_iou import formula_of
from geomops._core.iou_loss import run, run_backward
from geomops._runtime import checks
from geomops._runtime.place import Place
from geomops.torch._operator import Operator
from geomops.torch._ops._iou_formula import measure
from geomops.torch._promotion import promoted_type, promoting
from geomops.torch._tensors import NARROW_TYPES, as_rows, float_type, of_one_rank
from torch import Tensor


def _run_broadcast(place: Place, first: Any, second: Any, mode: str, eps: float) -> Any:
    for name, boxes in ("boxes1", first), ("boxes2", second):
        if boxes.shape[-1:] != (4,):
            raise checks.misshaped(name, "(..., 4)", boxes.shape)
    shape = first.shape[:-1] if first.shape == second.shape else np.broadcast_shapes(first.shape, second.shape)[:-1]
    loss = place.empty(shape, "float32")
    run(place, as_rows(first, shape), as_rows(second, shape), mode, eps, loss.reshape(-1, 1))
    return loss


def _empty(boxes1: Tensor, boxes2: Tensor, *_: Any) -> Tensor:
    shape = torch.broadcast_shapes(boxes1.shape[:-1], boxes2.shape[:-1])
    return boxes1.new_empty(shape, dtype=promoted_type(boxes1, boxes2))


def _empty_gradients(gradient: Tensor, boxes1: Tensor, boxes2: Tensor, *options: Any) -> tuple[Tensor, ...]:
    dtype = float_type("boxes1", boxes1)
    return tuple(boxes1.new_empty((boxes1.shape[0] if wanted else 0, 4), dtype=dtype) for wanted in options[-2:])


def _mapped(boxes1: Tensor, boxes2: Tensor, *options: Any) -> Any:
    return iou_loss.op(*of_one_rank(boxes1, boxes2), *options)


iou_loss = Operator(
    "iou_loss", "Tensor boxes1, Tensor boxes2, str mode, float eps", promoting(_run_broadcast), _empty, batched=_mapped
)
iou_backward = Operator(
    "iou_backward",
    "Tensor gradient, Tensor boxes1, Tensor boxes2, str mode, float eps, bool loss, bool first, bool second",
    run_backward,
    _empty_gradients,
    result="(Tensor, Tensor)",
)


def by_kernel(
    wanted: Sequence[bool], gradient: Tensor, sets: Sequence[Tensor], mode: str, eps: float, loss: bool, backend: Any
) -> list[Tensor | None] | None:
    """The gradients of two sets that are paired row by row, unless their types are wider than the kernel's."""
    if any(boxes.dtype not in NARROW_TYPES for boxes in sets):
        return None
    # Autograd sums over what was broadcast, and converts back to each set's type.
    first, second = torch.broadcast_tensors(*(boxes.to(gradient.dtype) for boxes in sets))
    rows = gradient.reshape(-1, 1), first.reshape(-1, 4), second.reshape(-1, 4)
    gradients = iou_backward.op(*rows, mode, eps, loss, *wanted[:2], backend)
    return [each.view(first.shape) if needed else None for each, needed in zip(gradients, wanted)]


def _plain(boxes1: Tensor, boxes2: Tensor, mode: str, eps: float) -> Tensor:
    return measure(formula_of(mode, eps, True), boxes1, boxes2).to(promoted_type(boxes1, boxes2))


def _backward(
    wanted: Any, gradient: Tensor, boxes1: Tensor, boxes2: Tensor, mode: str, eps: float, backend: Any
) -> Any:
    return by_kernel(wanted, gradient, (boxes1, boxes2), mode, eps, True, backend)


iou_loss.differentiate(_plain, _backward)
