"""Converters from `torch.ops.geomops` to the GE operators of op_graph/include/geomops_graph.h."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

import torch
from geomops._core._greedy import at_or_below
from geomops._core.iou import entry_eps


def register_torchair() -> None:
    """Lets torchair put IoU, stacked ball query and padded NMS into a GE graph. It may be called more than once.

    GE must also find libgeomops_graph.so, which is built apart from this package.
    """
    importlib.import_module("torch_npu")  # which brings torchair
    register = importlib.import_module("torchair").register_fx_node_ge_converter
    for name, converter in _CONVERTERS.items():
        register(getattr(torch.ops.geomops, name).default)(converter)


def _node(kind: str, inputs: dict[str, Any], outputs: list[str], **attributes: Any) -> Any:
    """Each attribute takes its GE type from its Python type."""
    ge = importlib.import_module("torchair.ge")
    makers = {bool: ge.attr.Bool, int: ge.attr.Int, float: ge.attr.Float, str: ge.attr.Str, list: ge.attr.ListFloat}
    for name, value in attributes.items():
        if type(value) not in makers:
            raise ValueError(f"{name} must be a constant in a GE graph; mark it static, or compile with dynamic=False")
    attrs = {name: makers[type(value)](value) for name, value in attributes.items()}
    return ge.custom_op(kind, inputs=inputs, outputs=outputs, attrs=attrs)


def _iou(bboxes: Any, gtboxes: Any, mode: str, eps: float, *options: Any) -> Any:
    return _overlap(bboxes, gtboxes, mode, entry_eps(mode, eps), *options)


def _overlap(bboxes: Any, gtboxes: Any, mode: str, eps: float, aligned: bool, backend: Any) -> Any:
    inputs = {"bboxes": bboxes, "gtboxes": gtboxes}
    return _node("GeomIou", inputs, ["overlap"], mode=mode, eps=float(eps), aligned=aligned)


def _box_iou(boxes1: Any, boxes2: Any, *options: Any) -> Any:
    float32 = importlib.import_module("torchair.ge").DataType.DT_FLOAT
    if any((boxes.rank, boxes.dtype) != (2, float32) for boxes in (boxes1, boxes2)):
        raise ValueError("in a GE graph, both sets of boxes must be float32 and have no batch dimension")
    return _overlap(boxes1, boxes2, *options)


def _hollow_balls(
    xyz: Any, centers: Any, counts: Any, center_counts: Any, radius: float, samples: int, inner: float, backend: Any
) -> Any:
    inputs = {"xyz": xyz, "center_xyz": centers, "xyz_batch_cnt": counts, "center_xyz_batch_cnt": center_counts}
    attributes = {"max_radius": float(radius), "sample_num": samples, "min_radius": float(inner)}
    return _node("GeomStackBallQuery", inputs, ["idx"], **attributes)


def _balls(*arguments: Any) -> Any:
    return _hollow_balls(*arguments[:-1], inner=0.0, backend=None)  # type: ignore[misc]


def _non_max_suppression(
    boxes: Any, scores: Any, limit: int, iou_threshold: float, floor: float | None, center_point_box: int, backend: Any
) -> Any:
    return _node(
        "GeomNonMaxSuppression",
        {"boxes": boxes, "scores": scores},
        ["selected_indices", "selected_count"],
        max_output_boxes_per_class=limit,
        iou_threshold=float(iou_threshold),
        score_threshold=[] if floor is None else [float(floor)],
        center_point_box=center_point_box,
    )


def _nms(boxes: Any, scores: Any, labels: Any, iou_threshold: float, limit: int | None, backend: Any) -> Any:
    if isinstance(limit, int) and limit < 0:
        raise ValueError(f"max_output must be at least 0, or None for no limit, got {limit}")
    return _node(
        "GeomNms",
        {"boxes": boxes, "scores": scores, "labels": labels},
        ["keep", "keep_count"],
        iou_threshold=float(at_or_below(iou_threshold, np.float32)),  # GE's floats are float32
        max_output=-1 if limit is None else limit,
    )


_CONVERTERS = {
    "iou": _iou,
    "box_iou": _box_iou,
    "stack_ball_query": _balls,
    "stack_ball_query_hollow": _hollow_balls,
    "non_max_suppression_padded": _non_max_suppression,
    "nms_padded": _nms,
}
