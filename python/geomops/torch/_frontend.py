"""The four public functions, for tensors. They only fit the arguments to the schemas; the kernels check them."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

import torch
from geomops import _arrays, _checks
from geomops.torch import _ops
from geomops.torch._tensors import from_array
from torch import Tensor

_MAX_INT64 = 2**63 - 1


def iou(bboxes: Any, gtboxes: Any, mode: Any, eps: Any, aligned: Any, out: Any = None, backend: Any = None) -> Any:
    bboxes, gtboxes = _coordinates("bboxes", bboxes, 0, 4), _coordinates("gtboxes", gtboxes, 0, 4)
    options = _text(mode), _checks.real("eps", eps), _checks.flag("aligned", aligned), _backend(backend)
    if out is None:
        return _ops.iou(bboxes, gtboxes, *options)
    if not isinstance(out, Tensor):
        raise TypeError(f"out must be a tensor, like the boxes, got {type(out).__name__}")
    if torch.is_grad_enabled() and (bboxes.requires_grad or gtboxes.requires_grad or out.requires_grad):
        raise ValueError("out cannot be used where a tensor requires a gradient; leave it out, or use torch.no_grad()")
    _ops.iou_out(out, bboxes, gtboxes, *options)
    return out


def stack_ball_query(
    xyz: Any,
    center_xyz: Any,
    xyz_batch_cnt: Any,
    center_xyz_batch_cnt: Any,
    max_radius: Any,
    sample_num: Any,
    backend: Any = None,
) -> Any:
    clouds = _coordinates("xyz", xyz, 3, 0), _coordinates("center_xyz", center_xyz, 0, 3)
    counts: Any = xyz_batch_cnt, center_xyz_batch_cnt
    if not (isinstance(xyz_batch_cnt, Tensor) and isinstance(center_xyz_batch_cnt, Tensor)):
        counts = _counts(*counts)
    scalars = _checks.real("max_radius", max_radius), _integer("sample_num", sample_num)
    return _ops.stack_ball_query(*clouds, *counts, *scalars, _backend(backend))


def non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_boxes_per_class: Any,
    iou_threshold: Any,
    score_threshold: Any,
    center_point_box: Any,
    backend: Any = None,
) -> Any:
    return _ops.non_max_suppression(
        _coordinates("boxes", boxes, 0, 0, 4),
        _tensor(scores, _arrays.scores),
        _integer("max_output_boxes_per_class", max_output_boxes_per_class),
        _checks.real("iou_threshold", iou_threshold),
        None if score_threshold is None else _checks.real("score_threshold", score_threshold),
        _integer("center_point_box", center_point_box),
        _backend(backend),
    )


def nms(
    boxes: Any, scores: Any, iou_threshold: Any, labels: Any = None, max_output: Any = None, backend: Any = None
) -> Any:
    return _ops.nms(
        _coordinates("boxes", boxes, 0, 4),
        _tensor(scores, _arrays.scores),
        None if labels is None else _tensor(labels, _arrays.labels),
        _checks.real("iou_threshold", iou_threshold),
        None if max_output is None else _integer("max_output", max_output),
        _backend(backend),
    )


def _tensor(value: Any, convert: Callable[[Any], _arrays.Array]) -> Tensor:
    """A list or an array becomes a CPU tensor. It is never sent to an NPU unasked: that copy would synchronise."""
    return value if isinstance(value, Tensor) else from_array(convert(value).copy())


def _coordinates(name: str, value: Any, *empty_shape: int) -> Tensor:
    if isinstance(value, Tensor):
        return value
    return from_array(_arrays.coordinates(name, value, empty_shape).copy())


def _counts(*pair: Any) -> list[Tensor]:
    counts = [torch.tensor(each) if isinstance(each, (list, tuple)) else _tensor(each, np.asarray) for each in pair]
    # A list has no width of its own, so it goes with either.
    if any(isinstance(each, (list, tuple)) for each in pair):
        return [each.long() if each.dtype == torch.int32 else each for each in counts]
    return counts


def _integer(name: str, value: Any) -> Any:
    if isinstance(value, torch.SymInt):
        return value
    return max(-_MAX_INT64, min(_checks.integer(name, value), _MAX_INT64))


def _text(value: Any) -> str:
    """Whatever is not text reaches the kernel's check as text that it refuses."""
    return value if isinstance(value, str) else repr(value)


def _backend(value: Any) -> str | None:
    return None if value is None else _text(value)
