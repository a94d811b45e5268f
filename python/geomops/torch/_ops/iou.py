# mypy: allow-untyped-calls
from __future__ import annotations

import math
from functools import partial
from typing import Any, Callable

import numpy as np

import torch
from geomops._core._penalized_iou import formula_of
from geomops._core.iou import entry_eps, run, run_entry
from geomops._runtime import checks
from geomops._runtime.place import Place
from geomops.torch._operator import Operator
from geomops.torch._ops._iou_formula import measure
from geomops.torch._ops.iou_loss import by_kernel
from geomops.torch._promotion import promoted_type, promoting
from geomops.torch._tensors import as_rows, float_type, of_one_rank
from torch import Tensor

_ARGUMENTS = "Tensor bboxes, Tensor gtboxes, str mode, float eps, bool aligned"
# From this many matrices, of at most so many pairs, it is faster to copy out every pair than to make a call for each.
_MANY_MATRICES, _FEW_PAIRS = 8, 512


def _shape(bboxes: Tensor, gtboxes: Tensor, aligned: bool) -> tuple[int, ...]:
    batch = torch.broadcast_shapes(bboxes.shape[:-2], gtboxes.shape[:-2])
    return *batch, bboxes.shape[-2], 1 if aligned else gtboxes.shape[-2]


def _empty(bboxes: Tensor, gtboxes: Tensor, mode: str, eps: float, aligned: bool) -> Tensor:
    return bboxes.new_empty(_shape(bboxes, gtboxes, aligned), dtype=float_type("bboxes", bboxes, gtboxes))


def _empty_promoted(boxes1: Tensor, boxes2: Tensor, mode: str, eps: float, aligned: bool) -> Tensor:
    return boxes1.new_empty(_shape(boxes1, boxes2, aligned), dtype=promoted_type(boxes1, boxes2))


def _run_into(place: Place, out: Any, *arguments: Any) -> None:
    run(place, *arguments, out=out)  # type: ignore[misc]


def _run_batches(
    run: Callable[..., Any], place: Place, first: Any, second: Any, mode: str, eps: float, aligned: bool
) -> Any:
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
    types = {"boxes1": place.type_name(first), "boxes2": place.type_name(second)}
    dtype = checks.common_float_type(types, [0 in first.shape, 0 in second.shape])
    out = place.empty((*batch, m, 1 if aligned else n), dtype)

    if aligned:
        run(place, as_rows(first, (*batch, m)), as_rows(second, (*batch, m)), mode, eps, True, out.reshape(-1, 1))
    elif math.prod(second.shape[:-2]) == 1:
        run(place, as_rows(first, (*batch, m)), second.reshape(n, 4), mode, eps, False, out.reshape(count * m, n))
    elif count >= _MANY_MATRICES and m * n <= _FEW_PAIRS:
        pairs = (as_rows(boxes, (*batch, m, n)) for boxes in (first[..., None, :], second[..., None, :, :]))
        run(place, *pairs, mode, eps, True, out.reshape(-1, 1))
    else:
        stacks = (as_rows(boxes, (*batch, size)).reshape(count, size, 4) for boxes, size in ((first, m), (second, n)))
        for boxes, others, matrix in zip(*stacks, out.reshape(count, m, n)):
            run(place, boxes, others, mode, eps, False, matrix)
    return out


def _mapped(bboxes: Tensor, gtboxes: Tensor, *options: Any) -> Any:
    return batched_iou.op(*of_one_rank(bboxes, gtboxes), *options)


def _mapped_promoted(boxes1: Tensor, boxes2: Tensor, *options: Any) -> Any:
    return box_iou.op(*of_one_rank(boxes1, boxes2), *options)


iou = Operator("iou", _ARGUMENTS, run, _empty, coordinates=("bboxes", "gtboxes"), batched=_mapped)
batched_iou = Operator("batched_iou", _ARGUMENTS, partial(_run_batches, run), _empty, batched=_mapped)
# For the drop-ins: it takes the C entries' eps, and any two types.
box_iou = Operator(
    "box_iou",
    "Tensor boxes1, Tensor boxes2, str mode, float eps, bool aligned",
    promoting(partial(_run_batches, run_entry)),
    _empty_promoted,
    batched=_mapped_promoted,
)
# torch.compile fails on a mutating operator with an argument named "mode".
iou_out = Operator(
    "iou_out",
    f"Tensor(a!) out, {_ARGUMENTS.replace('mode', 'kind')}",
    _run_into,
    lambda *_: None,
    result="()",
    coordinates=("bboxes", "gtboxes"),
)


def into(out: Any, bboxes: Any, gtboxes: Any, *options: Any) -> Tensor:
    if not isinstance(out, Tensor):
        raise TypeError(f"out must be a tensor, like the boxes, got {type(out).__name__}")
    if torch.is_grad_enabled() and any(getattr(each, "requires_grad", False) for each in (out, bboxes, gtboxes)):
        raise ValueError("out cannot be used where a tensor requires a gradient; leave it out, or use torch.no_grad()")
    iou_out(out, bboxes, gtboxes, *options)
    return out


def _measure(bboxes: Tensor, gtboxes: Tensor, mode: str, eps: float, aligned: bool) -> Tensor:
    return measure(formula_of(mode, eps, False), bboxes.unsqueeze(-2), gtboxes.unsqueeze(-2 if aligned else -3))


def _plain(bboxes: Tensor, gtboxes: Tensor, mode: str, eps: float, aligned: bool) -> Tensor:
    return _measure(bboxes, gtboxes, mode, entry_eps(mode, eps), aligned).to(float_type("bboxes", bboxes, gtboxes))


def _plain_promoted(boxes1: Tensor, boxes2: Tensor, *options: Any) -> Tensor:
    return _measure(boxes1, boxes2, *options).to(promoted_type(boxes1, boxes2))


def _backward_promoted(wanted: Any, gradient: Tensor, boxes1: Tensor, boxes2: Tensor, *options: Any) -> Any:
    mode, eps, aligned, backend = options
    if not aligned or mode == "iof":
        return None
    return by_kernel(wanted, gradient, (boxes1, boxes2), mode, eps, False, backend)


def _backward(wanted: Any, gradient: Tensor, bboxes: Tensor, gtboxes: Tensor, mode: str, eps: float, *rest: Any) -> Any:
    return _backward_promoted(wanted, gradient, bboxes, gtboxes, mode, entry_eps(mode, eps), *rest)


iou.differentiate(_plain, _backward)
batched_iou.differentiate(_plain, _backward)
box_iou.differentiate(_plain_promoted, _backward_promoted)
