"""Drop-ins for `torchvision.ops`. Like their originals, they keep to what TorchScript can compile."""

# mypy: allow-untyped-calls, disable-error-code=attr-defined
from __future__ import annotations

import functools
import math
from typing import Any

import wrapt

import torch
from geomops._runtime import checks
from geomops.torch import _ops
from geomops.torch._compat import _quadrilaterals, _regions
from geomops.torch._compat._replacing import Declined, Function, with_fallback
from geomops.torch._tensors import require_tensors, widened
from torch import Tensor


def box_iou(boxes1: Tensor, boxes2: Tensor, fmt: str = "xyxy") -> Tensor:
    """The IoU (..., N, M) of every pair from `boxes1` (..., N, 4) and `boxes2` (..., M, 4).

    `fmt` is "xyxy", "xywh" or "cxcywh". Batch dimensions broadcast. The result is float64 if either set is, and else
    float32. Both sets get gradients.

    Or `fmt` is "cxcywhr" or "xywhr", for rotated boxes (N, 5) in degrees, or "xyxyxyxy", for any four corners (N, 8).
    As in torchvision, these have no batch dimensions and no gradients, and give float32.
    """
    if not torch.jit.is_scripting():
        require_tensors(boxes1=boxes1, boxes2=boxes2)
    if fmt == "xyxyxyxy":
        return _quadrilaterals.iou(_table("boxes1", boxes1, 8), _table("boxes2", boxes2, 8))
    if fmt in ("cxcywhr", "xywhr"):
        first, second = _rotated("boxes1", boxes1, fmt), _rotated("boxes2", boxes2, fmt)
        overlap: Tensor = _ops.rotated.rotated_iou(first, second, "iou", False, None)
        return overlap
    return _pairwise(_corners("boxes1", boxes1, fmt), _corners("boxes2", boxes2, fmt), "iou", 0.0)


def generalized_box_iou(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    """As `box_iou` of corners, less the share of the pair's enclosing box that neither covers."""
    return _pairwise(boxes1, boxes2, "giou", 0.0)


def distance_box_iou(boxes1: Tensor, boxes2: Tensor, eps: float = 1e-7) -> Tensor:
    """As `box_iou` of corners, less the squared distance of the centres over the enclosing box's squared diagonal."""
    return _pairwise(boxes1, boxes2, "diou", eps)


def complete_box_iou(boxes1: Tensor, boxes2: Tensor, eps: float = 1e-7) -> Tensor:
    """As `distance_box_iou`, less a penalty for unequal aspect ratios."""
    return _pairwise(boxes1, boxes2, "ciou", eps)


def generalized_box_iou_loss(boxes1: Tensor, boxes2: Tensor, reduction: str = "none", eps: float = 1e-7) -> Tensor:
    """1 - GIoU of each box of `boxes1` (..., 4) with its partner. `reduction` is "none", "mean" or "sum"."""
    return _loss(boxes1, boxes2, "giou", reduction, eps)


def distance_box_iou_loss(boxes1: Tensor, boxes2: Tensor, reduction: str = "none", eps: float = 1e-7) -> Tensor:
    """1 - DIoU, as `generalized_box_iou_loss`."""
    return _loss(boxes1, boxes2, "diou", reduction, eps)


def complete_box_iou_loss(boxes1: Tensor, boxes2: Tensor, reduction: str = "none", eps: float = 1e-7) -> Tensor:
    """1 - CIoU, as `generalized_box_iou_loss`."""
    return _loss(boxes1, boxes2, "ciou", reduction, eps)


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, *, max_output: int | None = None) -> Tensor:
    """The int64 indices of the `boxes` (N, 4) that no better box overlaps by more than `iou_threshold`, best first.

    `max_output=k` gives what `[:k]` would, and stops there.
    """
    if _is_empty(boxes):
        return boxes.new_empty(0, dtype=torch.int64)
    require_tensors(scores=scores)
    return select(boxes, scores, None, checks.real("iou_threshold", iou_threshold), max_output)


def batched_nms(
    boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float, *, max_output: int | None = None
) -> Tensor:
    """As `nms`, but boxes of different classes `idxs` (N,) never suppress each other."""
    if _is_empty(boxes):
        return boxes.new_empty(0, dtype=torch.int64)
    require_tensors(scores=scores, idxs=idxs)
    return select(boxes, scores, idxs, checks.real("iou_threshold", iou_threshold), max_output)


# TorchScript refuses a keyword-only argument with a default, so it compiles these twins.


def _scripted_nms(boxes: Tensor, scores: Tensor, iou_threshold: float, max_output: int | None = None) -> Tensor:
    return select(boxes, scores, None, iou_threshold, max_output)


def _scripted_batched_nms(
    boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float, max_output: int | None = None
) -> Tensor:
    return select(boxes, scores, idxs, iou_threshold, max_output)


nms.__prepare_scriptable__ = lambda: _scripted_nms
batched_nms.__prepare_scriptable__ = lambda: _scripted_batched_nms


def register_torchvision() -> None:
    """Makes `torchvision.ops.nms` and `roi_align`, all that calls them, and `box_iou` of rotated boxes run on geomops,
    for CPU and NPU tensors. It may be called more than once, and before or after importing torchvision or
    torchvision_npu.
    """
    _registration()
    wrapt.register_post_import_hook(_serve_pyramids, "torchvision.ops.poolers")


def _serve_pyramids(poolers: Any) -> None:
    """Without this `MultiScaleRoIAlign` still arrives, but with a call and a wait for each map."""
    original = getattr(poolers, "_multiscale_roi_align", None)
    if original is not None and not hasattr(original, "__prepare_scriptable__"):
        served = with_fallback("torchvision.ops.MultiScaleRoIAlign", _regions.torchvision_pyramid, original)
        served.__prepare_scriptable__ = lambda: original
        poolers._multiscale_roi_align = served


@functools.cache
def _registration() -> torch.library.Library:
    """The cache also keeps the library alive; its kernels last only as long as it does."""
    kernels: dict[str, Function] = {
        "nms": nms,
        "box_iou_rotated": functools.partial(box_iou, fmt="cxcywhr"),
        "roi_align": _regions.torchvision_forward,
        "_roi_align_backward": _regions.torchvision_backward,
    }
    library = torch.library.Library("torchvision", "IMPL")
    for name, kernel in kernels.items():
        # The dispatcher's last stop before a device's own kernel, so ours neither replaces nor is replaced by one.
        library.impl(name, _ahead_of_the_device(name, kernel), "BackendSelect", with_keyset=True)
    return library


def _ahead_of_the_device(name: str, kernel: Function) -> Function:
    key = torch._C.DispatchKey
    devices = torch._C._dispatch_keyset_full_after(key.BackendSelect)

    def ours(keys: torch.DispatchKeySet, *arguments: Any) -> Any:
        is_dense = (keys & devices).highestPriorityTypeId() in (key.CPU, key.PrivateUse1)
        return kernel(*arguments) if is_dense else Declined("quantised or sparse")

    def theirs(keys: torch.DispatchKeySet, *arguments: Any) -> Any:
        return getattr(torch.ops.torchvision, name).default.redispatch(keys & devices, *arguments)

    either = with_fallback(f"torchvision.ops.{name}", ours, theirs)

    def dispatch(keys: torch.DispatchKeySet, *arguments: Any) -> Any:
        return (theirs if keys.has(key.Meta) else either)(keys, *arguments)  # a tracer that asks for shapes is no call

    untraced: Function = torch.compiler.disable(dispatch)
    return untraced


def _pairwise(boxes1: Tensor, boxes2: Tensor, mode: str, eps: float) -> Tensor:
    overlap: Tensor = _ops.iou.box_iou(boxes1, boxes2, mode, eps, False, None)
    return overlap


def _loss(boxes1: Tensor, boxes2: Tensor, mode: str, reduction: str, eps: float) -> Tensor:
    if reduction not in ["none", "mean", "sum"]:
        raise ValueError(f"Invalid reduction '{reduction}': it must be 'none', 'mean' or 'sum'")
    loss: Tensor = _ops.iou_loss.iou_loss(boxes1, boxes2, mode, eps, None)
    if reduction == "none":
        return loss
    return loss.mean() if reduction == "mean" and loss.numel() > 0 else loss.sum()


def _corners(name: str, boxes: Tensor, fmt: str) -> Tensor:
    """Corners, or twice the corners, which give the same IoU and keep integers whole."""
    if fmt == "xyxy":
        return boxes
    if fmt != "xywh" and fmt != "cxcywh":
        raise ValueError(f"fmt must be 'xyxy', 'xywh', 'cxcywh', 'cxcywhr', 'xywhr' or 'xyxyxyxy', got '{fmt}'")
    if not torch.jit.is_tracing() and boxes.size(-1) != 4:
        raise ValueError(f"{name} must have shape (..., N, 4), got {list(boxes.shape)}")
    boxes = widened(boxes)
    point, size = boxes[..., :2], boxes[..., 2:]
    return torch.cat([point, point + size] if fmt == "xywh" else [2 * point - size, 2 * point + size], dim=-1)


def _table(name: str, boxes: Tensor, columns: int) -> Tensor:
    if not torch.jit.is_tracing() and (boxes.dim() != 2 or boxes.size(1) != columns):
        raise ValueError(f"{name} must have shape (N, {columns}), got {list(boxes.shape)}")
    return boxes


def _rotated(name: str, boxes: Tensor, fmt: str) -> Tensor:
    """As `rotated_iou` takes them. torchvision's angles turn from the x axis away from the y axis."""
    wide = boxes.is_cpu and not boxes.is_floating_point()
    boxes = (
        _table(name, boxes, 5).detach().to(torch.promote_types(boxes.dtype, torch.float64 if wide else torch.float32))
    )
    point, sides, angle = boxes[:, :2], boxes[:, 2:4], boxes[:, 4:] * (-math.pi / 180)
    if fmt == "xywhr":  # the point is the corner where both sides start
        cos, sin = angle.cos(), angle.sin()
        point = point + (sides[:, :1] * torch.cat([cos, sin], 1) + sides[:, 1:] * torch.cat([-sin, cos], 1)) / 2
    return torch.cat([point, sides, angle], 1)


def _is_empty(boxes: Tensor) -> bool:
    """Whether the other arguments, which may then be anything, need no look. A graph must not depend on the answer."""
    require_tensors(boxes=boxes)
    return not (torch.compiler.is_compiling() or torch.jit.is_tracing()) and boxes.numel() == 0


def select(boxes: Tensor, scores: Tensor, labels: Tensor | None, threshold: float, limit: int | None) -> Tensor:
    """`geomops.nms` for any threshold and any labels."""
    boxes, threshold = within_range(boxes, threshold)
    keep: Tensor = _ops.nms.torchvision_nms(boxes, scores, labels, threshold, limit, None)
    return keep


def within_range(boxes: Tensor, threshold: float) -> tuple[Tensor, float]:
    """Boxes and a threshold from 0 to 1 of which NMS keeps the same."""
    if threshold < 0:
        return _all_overlapping(boxes), 0.0
    return boxes, threshold if threshold < 1 else 1.0


def _all_overlapping(boxes: Tensor) -> Tensor:
    """Boxes that overlap just where these have an IoU that is a number, and so is above a negative threshold.

    Those with area become one long strip. Two without area have an IoU of 0/0, so each gets a cell of the strip to
    itself. One with a NaN gets no height.
    """
    boxes = boxes.reshape(-1, 4)
    flat = (boxes[:, 0] == boxes[:, 2]) | (boxes[:, 1] == boxes[:, 3])
    zeros = torch.zeros_like(flat, dtype=torch.float32)
    ends = (zeros + 1).cumsum(0)
    left, right = torch.where(flat, ends - 1, zeros), torch.where(flat, ends, (zeros + 1).sum())
    return torch.stack([left, zeros, right, (boxes == boxes).all(1).float()], dim=1)
