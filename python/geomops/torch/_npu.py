"""The kernels for NPU tensors: our aclnn entries, on torch's memory and stream.

The tensors' device is current while these run. They call no built-in kernel, except to convert a type that ours lack.
"""

from __future__ import annotations

import torch
import torch_npu  # type: ignore[import-not-found]
from geomops import _aclnn, _backends, _checks
from geomops.torch._tensors import float_type, mark_written, type_name
from torch import Tensor

# torch_npu's base formats, whose memory is laid out as the strides say. It labels plain tensors with any of them.
_PLAIN_FORMATS = {0: "NCHW", 1: "NHWC", 2: "ND", 30: "NCDHW", 47: "NCL"}

device_guard = torch_npu.npu.device


def check_format(name: str, tensor: Tensor) -> None:
    layout = torch_npu.get_npu_format(tensor)
    if int(layout) not in _PLAIN_FORMATS:
        raise ValueError(f"{name} must be in format ND, got {layout!s}; pass torch_npu.npu_format_cast({name}, 2)")


def iou(bboxes: Tensor, gtboxes: Tensor, mode: str, eps: float, aligned: bool) -> Tensor:
    shape, _, _ = _checks.iou(bboxes.shape, gtboxes.shape, mode, eps, aligned)
    out = torch.empty(shape, dtype=float_type("bboxes", bboxes), device=bboxes.device)
    iou_out(out, bboxes, gtboxes, mode, eps, aligned)
    return out


def iou_out(out: Tensor, bboxes: Tensor, gtboxes: Tensor, mode: str, eps: float, aligned: bool) -> None:
    bboxes, gtboxes = _as_float("bboxes", bboxes), _as_float("gtboxes", gtboxes)
    _checks.same_type("bboxes", type_name(bboxes), "gtboxes", type_name(gtboxes))
    shape, eps, aligned = _checks.iou(bboxes.shape, gtboxes.shape, mode, eps, aligned)
    _checks.output(out.shape, type_name(out), shape, type_name(bboxes))
    _checks.disjoint(out.shape, out.stride())
    _backends.library("npu").iou(_view(bboxes), _view(gtboxes), mode, eps, aligned, _view(out), _allocate, _stream)
    mark_written(out)


def stack_ball_query(
    xyz: Tensor, centers: Tensor, point_counts: Tensor, center_counts: Tensor, radius: float, samples: int
) -> Tensor:
    xyz, centers = _as_float("xyz", xyz), _as_float("center_xyz", centers)
    _checks.same_type("xyz", type_name(xyz), "center_xyz", type_name(centers))
    _checks.count_types(type_name(point_counts), type_name(center_counts))
    _checks.stack_ball_query(xyz.shape, centers.shape, point_counts.shape, center_counts.shape, radius, samples)
    indices = torch.empty(len(centers), samples, dtype=torch.int32, device=xyz.device)
    inputs = _view(xyz), _view(centers), _view(point_counts), _view(center_counts)
    _backends.library("npu").stack_ball_query(*inputs, radius, samples, _view(indices), _allocate, _stream)
    return indices


def non_max_suppression(
    boxes: Tensor, scores: Tensor, max_output: int, iou_threshold: float, score_threshold: float | None, center: int
) -> Tensor:
    boxes, scores = _as_float("boxes", boxes), _as_float("scores", scores)
    scalars = _checks.non_max_suppression(boxes.shape, scores.shape, max_output, iou_threshold, score_threshold, center)
    batches, classes, size = scores.shape
    selected, count = _indices(batches * classes * min(scalars[0], size), 3), _indices(1)
    library = _backends.library("npu")
    library.non_max_suppression(
        _view(boxes), _view(scores), *scalars, _view(selected), _view(count), _allocate, _stream
    )
    return selected[: int(count)]


def nms(boxes: Tensor, scores: Tensor, labels: Tensor | None, iou_threshold: float, max_output: int | None) -> Tensor:
    boxes, scores = _as_float("boxes", boxes), _as_float("scores", scores)
    if labels is not None:
        labels = labels.to(getattr(torch, _checks.label_type(type_name(labels))))
    label_shape = None if labels is None else labels.shape
    iou_threshold, limit = _checks.nms(boxes.shape, scores.shape, label_shape, iou_threshold, max_output)
    keep, count = _indices(min(limit, len(boxes))), _indices(1)
    inputs = _view(boxes), _view(scores), None if labels is None else _view(labels)
    _backends.library("npu").nms(*inputs, iou_threshold, limit, _view(keep), _view(count), _allocate, _stream)
    return keep[: int(count)]


def _as_float(name: str, tensor: Tensor) -> Tensor:
    return tensor.to(float_type(name, tensor))


def _view(tensor: Tensor) -> _aclnn.Tensor:
    return tensor.data_ptr(), tensor.shape, tensor.stride(), type_name(tensor)


def _indices(*shape: int) -> Tensor:
    return torch.empty(shape, dtype=torch.int64, device="npu")


def _allocate(size: int) -> tuple[Tensor, int]:
    # Safe to drop once launched: torch hands the block out again only to later work on the same stream.
    workspace = torch.empty(size, dtype=torch.uint8, device="npu")
    return workspace, workspace.data_ptr()


def _stream() -> int:
    # Never cache this: reading `npu_stream` waits until torch_npu's task queue has put all earlier work on the stream.
    stream: int = torch_npu.npu.current_stream().npu_stream
    return stream
