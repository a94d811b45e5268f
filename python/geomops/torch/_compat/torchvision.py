"""Drop-ins for `torchvision.ops`."""

# mypy: allow-untyped-calls
from __future__ import annotations

import functools

import torch
from geomops.torch import _ops
from geomops.torch._tensors import as_labels, refuse_float64, require_tensors, with_four_columns
from torch import Tensor


def box_iou(boxes1: Tensor, boxes2: Tensor, fmt: str = "xyxy") -> Tensor:
    """The float32 IoU (..., N, M) of every pair from `boxes1` (..., N, 4) and `boxes2` (..., M, 4).

    `fmt` is "xyxy", "xywh" or "cxcywh". Batch dimensions broadcast. Both sets get gradients.
    """
    if fmt not in ("xyxy", "xywh", "cxcywh"):
        raise ValueError(f"fmt must be 'xyxy', 'xywh' or 'cxcywh' (rotated boxes are not supported), got {fmt!r}")
    refuse_float64(boxes1=boxes1, boxes2=boxes2)
    boxes1, boxes2 = _corners("boxes1", boxes1, fmt), _corners("boxes2", boxes2, fmt)
    options = "iou", 0.0, False, None
    if boxes1.dim() == boxes2.dim() == 2:
        matrix: Tensor = _ops.iou.iou(boxes1, boxes2, *options)
        return matrix
    batch = torch.broadcast_shapes(boxes1.shape[:-2], boxes2.shape[:-2])
    stacks = [boxes.expand(*batch, -1, 4).flatten(end_dim=-3) for boxes in (boxes1, boxes2)]
    matrices: Tensor = _ops.iou.batched_iou(*stacks, *options)
    return matrices.view(*batch, *matrices.shape[1:])


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, *, max_output: int | None = None) -> Tensor:
    """The int64 indices of the `boxes` (N, 4) that no better box overlaps by more than `iou_threshold`, best first.

    `max_output=k` gives what `[:k]` would, and stops there.
    """
    refuse_float64(boxes=boxes, scores=scores)
    keep: Tensor = _ops.nms.nms(boxes, scores, None, iou_threshold, max_output, None)
    return keep


def batched_nms(
    boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float, *, max_output: int | None = None
) -> Tensor:
    """As `nms`, but boxes of different classes `idxs` (N,) never suppress each other."""
    refuse_float64(boxes=boxes, scores=scores)
    require_tensors(idxs=idxs)
    keep: Tensor = _ops.nms.nms(with_four_columns(boxes), scores, as_labels(idxs), iou_threshold, max_output, None)
    return keep


def register_torchvision() -> None:
    """Makes `torchvision.ops.nms`, and so all that calls it, run our kernel on NPU tensors.

    It may be called more than once, before or after importing torchvision.
    Raises RuntimeError, and changes nothing, if another package has registered its own NPU kernel there.
    """
    _registration()


@functools.cache
def _registration() -> torch.library.Library:
    """The cache also keeps the library alive; its kernel lasts only as long as it does."""
    for line in torch._C._dispatch_dump("torchvision::nms").splitlines():
        if line.startswith("PrivateUse1:"):
            raise RuntimeError(
                f"another package, such as torchvision_npu, already runs torchvision::nms on the NPU ({line}); "
                "do not import it, or call geomops.torch.nms directly"
            )
    library = torch.library.Library("torchvision", "IMPL")
    library.impl("nms", nms, "PrivateUse1")
    return library


def _corners(name: str, boxes: Tensor, fmt: str) -> Tensor:
    if boxes.dim() < 2 or boxes.shape[-1] != 4:
        raise ValueError(f"{name} must have shape (..., N, 4), got {tuple(boxes.shape)}")
    boxes = boxes.float()
    if fmt == "xyxy":
        return boxes
    point, size = boxes[..., :2], boxes[..., 2:]
    return torch.cat([point, point + size] if fmt == "xywh" else [point - size / 2, point + size / 2], dim=-1)
