"""The kernels for CPU tensors: the NumPy functions, with all their checks, on the tensors' own memory."""

from __future__ import annotations

import geomops
from geomops.torch._tensors import from_array, mark_written, to_array
from torch import Tensor


def iou(bboxes: Tensor, gtboxes: Tensor, mode: str, eps: float, aligned: bool, backend: str | None) -> Tensor:
    return from_array(geomops.iou(to_array(bboxes), to_array(gtboxes), mode, eps, aligned, backend=backend))


def iou_out(
    out: Tensor, bboxes: Tensor, gtboxes: Tensor, mode: str, eps: float, aligned: bool, backend: str | None
) -> None:
    array = to_array(out)
    geomops.iou(to_array(bboxes), to_array(gtboxes), mode, eps, aligned, out=array, backend=backend)
    mark_written(out)
    if not out.is_cpu:
        out.copy_(from_array(array))


def stack_ball_query(
    xyz: Tensor,
    center_xyz: Tensor,
    xyz_batch_cnt: Tensor,
    center_xyz_batch_cnt: Tensor,
    max_radius: float,
    sample_num: int,
    backend: str | None,
) -> Tensor:
    arrays = to_array(xyz), to_array(center_xyz), to_array(xyz_batch_cnt), to_array(center_xyz_batch_cnt)
    return from_array(geomops.stack_ball_query(*arrays, max_radius, sample_num, backend=backend))


def non_max_suppression(
    boxes: Tensor,
    scores: Tensor,
    max_output: int,
    iou_threshold: float,
    score_threshold: float | None,
    center_point_box: int,
    backend: str | None,
) -> Tensor:
    scalars = max_output, iou_threshold, score_threshold, center_point_box
    return from_array(geomops.non_max_suppression(to_array(boxes), to_array(scores), *scalars, backend=backend))


def nms(
    boxes: Tensor,
    scores: Tensor,
    labels: Tensor | None,
    iou_threshold: float,
    max_output: int | None,
    backend: str | None,
) -> Tensor:
    arrays = to_array(boxes), to_array(scores)
    classes = None if labels is None else to_array(labels)
    return from_array(geomops.nms(*arrays, iou_threshold, labels=classes, max_output=max_output, backend=backend))
