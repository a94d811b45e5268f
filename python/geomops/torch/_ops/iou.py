# mypy: allow-untyped-calls
from __future__ import annotations

import math
from typing import Any

import numpy as np

import torch
from geomops._ops.iou import run
from geomops._runtime import checks
from geomops._runtime.place import Place
from geomops.torch._operator import Operator
from geomops.torch._promotion import promoted_type, promoting
from geomops.torch._tensors import float_type
from torch import Tensor

_ARGUMENTS = "Tensor bboxes, Tensor gtboxes, str mode, float eps, bool aligned"
# From this many matrices, of at most so many pairs, it is faster to copy out every pair than to make a call for each.
_MANY_MATRICES, _FEW_PAIRS = 8, 512


def _shape(bboxes: Tensor, gtboxes: Tensor, aligned: bool) -> tuple[int, ...]:
    batch = torch.broadcast_shapes(bboxes.shape[:-2], gtboxes.shape[:-2])
    return *batch, bboxes.shape[-2], 1 if aligned else gtboxes.shape[-2]


def _empty(bboxes: Tensor, gtboxes: Tensor, mode: str, eps: float, aligned: bool) -> Tensor:
    return bboxes.new_empty(_shape(bboxes, gtboxes, aligned), dtype=float_type("bboxes", bboxes))


def _empty_promoted(boxes1: Tensor, boxes2: Tensor, mode: str, eps: float, aligned: bool) -> Tensor:
    return boxes1.new_empty(_shape(boxes1, boxes2, aligned), dtype=promoted_type(boxes1, boxes2))


def _run_into(place: Place, out: Any, *arguments: Any) -> None:
    run(place, *arguments, out=out)  # type: ignore[misc]


def _run_batches(place: Place, first: Any, second: Any, mode: str, eps: float, aligned: bool) -> Any:
    """(..., m, 4) and (..., n, 4) give (..., m, n). This is inside an operator so that the batch can stay dynamic."""
    for name, boxes in ("boxes1", first), ("boxes2", second):
        if boxes.ndim < 2 or boxes.shape[-1] != 4:
            raise checks.misshaped(name, "(..., N, 4)", boxes.shape)
    if first.ndim == second.ndim == 2:
        return run(place, first, second, mode, eps, aligned)
    batch = np.broadcast_shapes(first.shape[:-2], second.shape[:-2])
    count, m, n = math.prod(batch), first.shape[-2], second.shape[-2]
    if aligned and m != n:
        raise checks.misshaped("boxes2", f"(..., {m}, 4), like boxes1, when aligned", second.shape)
    out = place.empty((*batch, m, 1 if aligned else n), checks.float_type("boxes1", place.type_name(first)))

    def rows(boxes: Any, *shape: int) -> Any:
        broadcast_to = torch.broadcast_to if isinstance(boxes, Tensor) else np.broadcast_to
        return broadcast_to(boxes, (*batch, *shape, 4)).reshape(-1, 4)

    if aligned:
        run(place, rows(first, m), rows(second, m), mode, eps, True, out.reshape(-1, 1))
    elif math.prod(second.shape[:-2]) == 1:
        run(place, rows(first, m), second.reshape(n, 4), mode, eps, False, out.reshape(count * m, n))
    elif count >= _MANY_MATRICES and m * n <= _FEW_PAIRS:
        pairs = rows(first[..., None, :], m, n), rows(second[..., None, :, :], m, n)
        run(place, *pairs, mode, eps, True, out.reshape(-1, 1))
    else:
        stacks = rows(first, m).reshape(count, m, 4), rows(second, n).reshape(count, n, 4), out.reshape(count, m, n)
        for boxes, others, matrix in zip(*stacks):
            run(place, boxes, others, mode, eps, False, matrix)
    return out


def _of_one_rank(*sets: Tensor) -> list[Tensor]:
    """Under `vmap`, keeps the mapped axes first while the other batch dimensions broadcast."""
    rank = max(boxes.dim() for boxes in sets)
    return [boxes.unflatten(0, (boxes.shape[0], *[1] * (rank - boxes.dim()))) for boxes in sets]


def _mapped(bboxes: Tensor, gtboxes: Tensor, *options: Any) -> Any:
    return batched_iou.op(*_of_one_rank(bboxes, gtboxes), *options)


def _mapped_promoted(boxes1: Tensor, boxes2: Tensor, *options: Any) -> Any:
    return box_iou.op(*_of_one_rank(boxes1, boxes2), *options)


iou = Operator("iou", _ARGUMENTS, run, _empty, widened=("bboxes", "gtboxes"), batched=_mapped)
batched_iou = Operator("batched_iou", _ARGUMENTS, _run_batches, _empty, batched=_mapped)
box_iou = Operator(
    "box_iou",
    "Tensor boxes1, Tensor boxes2, str mode, float eps, bool aligned",
    promoting(_run_batches),
    _empty_promoted,
    batched=_mapped_promoted,
)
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


def _formula(bboxes: Tensor, gtboxes: Tensor, mode: str, eps: float, aligned: bool) -> Tensor:
    wide = any(boxes.is_cpu and not boxes.is_floating_point() for boxes in (bboxes, gtboxes))
    real = torch.float64 if wide else promoted_type(bboxes, gtboxes)
    ax0, ay0, ax1, ay1 = bboxes.to(real).unsqueeze(-2).unbind(-1)
    gx0, gy0, gx1, gy1 = gtboxes.to(real).unsqueeze(-2 if aligned else -3).unbind(-1)
    width = (torch.minimum(ax1, gx1) + eps - torch.maximum(ax0, gx0)).clamp(min=0)
    height = (torch.minimum(ay1, gy1) + eps - torch.maximum(ay0, gy0)).clamp(min=0)
    intersection = width * height
    gt_area = (gx1 - gx0 + eps) * (gy1 - gy0 + eps)
    if mode == "iof":
        return intersection / gt_area
    return intersection / ((ax1 - ax0 + eps) * (ay1 - ay0 + eps) + gt_area - intersection)


def _plain(bboxes: Tensor, gtboxes: Tensor, *options: Any) -> Tensor:
    return _formula(bboxes, gtboxes, *options).to(float_type("bboxes", bboxes))


def _plain_promoted(boxes1: Tensor, boxes2: Tensor, *options: Any) -> Tensor:
    return _formula(boxes1, boxes2, *options).to(promoted_type(boxes1, boxes2))


iou.differentiate(_plain)
batched_iou.differentiate(_plain)
box_iou.differentiate(_plain_promoted)
