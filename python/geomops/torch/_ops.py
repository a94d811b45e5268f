"""Registers `torch.ops.geomops`: schemas, kernels, shapes for tracing, gradients and autocast.

`Library` is used directly, because `torch.library.custom_op` wraps every call in several more layers of Python.
"""

# mypy: allow-untyped-calls
from __future__ import annotations

import functools
from typing import Any

import torch
from geomops import _backends
from geomops.torch import _gradients, _host
from geomops.torch._tensors import float_type
from torch import Tensor

_library = torch.library.Library("geomops", "DEF")


def _define(name: str, arguments: str, result: str = "Tensor") -> Any:
    _library.define(f"{name}({arguments}, str? backend) -> {result}", tags=(torch.Tag.pt2_compliant_tag,))
    return getattr(torch.ops.geomops, name).default


_IOU_ARGUMENTS = "Tensor bboxes, Tensor gtboxes, str mode, float eps, bool aligned"
iou = _define("iou", _IOU_ARGUMENTS)
batched_iou = _define("batched_iou", _IOU_ARGUMENTS)
# torch.compile fails on a mutating operator with an argument named "mode".
iou_out = _define("iou_out", "Tensor(a!) out, Tensor bboxes, Tensor gtboxes, str kind, float eps, bool aligned", "()")
stack_ball_query = _define(
    "stack_ball_query",
    "Tensor xyz, Tensor center_xyz, Tensor xyz_batch_cnt, Tensor center_xyz_batch_cnt, "
    "float max_radius, SymInt sample_num",
)
non_max_suppression = _define(
    "non_max_suppression",
    "Tensor boxes, Tensor scores, SymInt max_output_boxes_per_class, float iou_threshold, "
    "float? score_threshold, int center_point_box",
)
nms = _define("nms", "Tensor boxes, Tensor scores, Tensor? labels, float iou_threshold, SymInt? max_output")


def _empty_overlap(bboxes: Tensor, gtboxes: Tensor, mode: str, eps: float, aligned: bool, backend: Any) -> Tensor:
    columns = 1 if aligned else gtboxes.shape[-2]
    return bboxes.new_empty((*bboxes.shape[:-1], columns), dtype=float_type("bboxes", bboxes))


def _empty_balls(xyz: Tensor, center_xyz: Tensor, *rest: Any) -> Tensor:
    *_, sample_num, _backend = rest
    return xyz.new_empty((center_xyz.shape[0], sample_num), dtype=torch.int32)


def _empty_selection(boxes: Tensor, *_: Any) -> Tensor:
    return boxes.new_empty((torch.library.get_ctx().new_dynamic_size(), 3), dtype=torch.int64)


def _empty_keep(boxes: Tensor, *_: Any) -> Tensor:
    return boxes.new_empty((torch.library.get_ctx().new_dynamic_size(),), dtype=torch.int64)


def _loop_over_batches(bboxes: Tensor, gtboxes: Tensor, *options: Any) -> Tensor:
    """(B, m, 4) and (B, n, 4) give (B, m, n). The loop is inside an operator so that B can stay dynamic."""
    out = _empty_overlap(bboxes, gtboxes, *options)
    for batch in range(len(out)):
        iou_out(out[batch], bboxes[batch], gtboxes[batch], *options)
    return out


def _tensors_on_one_device(op: Any, arguments: tuple[Any, ...]) -> dict[str, Tensor]:
    tensors = {field.name: value for field, value in zip(op._schema.arguments, arguments) if isinstance(value, Tensor)}
    if len({tensor.device for tensor in tensors.values()}) > 1:
        found = ", ".join(f"{name} on {tensor.device}" for name, tensor in tensors.items())
        raise ValueError(f"tensors must be on one device, got {found}")
    return tensors


def _traced(op: Any, empty_result: Any, *arguments: Any) -> Any:
    """Compares no sizes, which would bind the graph to them. The kernels check every real call."""
    _tensors_on_one_device(op, arguments)
    return empty_result(*arguments)


def _on_device(op: Any, *arguments: Any) -> Any:
    """The kernel for all but plain CPU tensors."""
    tensors = _tensors_on_one_device(op, arguments)
    device = arguments[0].device
    if device.type != "npu":
        found = ", ".join(f"{name} as {tensor.type()}" for name, tensor in tensors.items())
        raise ValueError(f"tensors must be dense, unquantised and on the CPU or an NPU, got {found}")

    from geomops.torch import _npu  # imports torch_npu

    for name, tensor in tensors.items():
        _npu.check_format(name, tensor)
    *operands, backend = arguments
    if _backends.requested(backend) in (None, "npu"):
        with _npu.device_guard(device):
            return getattr(_npu, op._opname)(*operands)
    result = getattr(_host, op._opname)(*arguments)
    return None if result is None else result.to(device)


def _in_float32(op: Any, *arguments: Any) -> Any:
    """The autocast rule: both sets of coordinates are widened, since only one may come from a half-precision layer."""
    widened = [each.float() if each.dtype in (torch.float16, torch.bfloat16) else each for each in arguments[:2]]
    with torch.autocast(arguments[0].device.type, enabled=False):
        return op(*widened, *arguments[2:])


for _op in iou, iou_out, stack_ball_query, non_max_suppression, nms:
    _library.impl(_op, getattr(_host, _op._opname), "CPU")
    # PrivateUse1 is the NPU. Other devices get the same kernel for its refusal.
    for _key in "PrivateUse1", "CompositeExplicitAutograd":
        _library.impl(_op, functools.partial(_on_device, _op), _key)
_library.impl(batched_iou, _loop_over_batches, "CompositeExplicitAutograd")

for _op, _empty_result in (
    (iou, _empty_overlap),
    (batched_iou, _empty_overlap),
    (iou_out, lambda *_: None),
    (stack_ball_query, _empty_balls),
    (non_max_suppression, _empty_selection),
    (nms, _empty_keep),
):
    torch.library.register_fake(_op, functools.partial(_traced, _op, _empty_result), lib=_library)

for _op in iou, batched_iou:
    _library.impl(_op, functools.partial(_gradients.differentiable, _op), "Autograd")

# NMS passes through autocast as it is: it takes any mix of types and computes in float32, so a cast changes nothing.
for _key in "AutocastCPU", "AutocastPrivateUse1":
    for _op in iou, stack_ball_query:
        _library.impl(_op, functools.partial(_in_float32, _op), _key)
    for _op in non_max_suppression, nms:
        _library.impl(_op, torch.library.fallthrough_kernel, _key)
