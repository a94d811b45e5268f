"""Multiclass NMS with fixed shapes throughout: a candidate that drops out gets a score of -inf.

ONNX's TopK and ArgMax give ties to the lower index, which is our rule where candidates lie by anchor and then class.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from torch.nn.functional import pad

import torch
from geomops._core.multiclass_nms import MAX_CLASSES, run
from geomops._runtime.host import NumpyPlace
from geomops.torch._onnx.nodes import at_most, floats
from geomops.torch._onnx.selection import non_max_suppression, strict_threshold
from torch import Tensor

_OUT = -torch.inf


def multiclass_nms(boxes: Tensor, scores: Tensor, *options: Any) -> tuple[Tensor, ...]:
    score_threshold, iou_threshold, rows, multi_label, agnostic, classes, most, center_size = options
    class_count = MAX_CLASSES if classes is None else int(scores.shape[1])
    run(NumpyPlace(), np.empty((0, 0, 4)), np.empty((0, class_count, 0)), *options)  # for its checks

    # One more anchor, which is no candidate, leaves nothing empty.
    corners = pad(_corners(floats("boxes", boxes), center_size), (0, 0, 0, 0, 0, 1))
    table = pad(floats("scores", scores).transpose(1, 2), (0, 0, 0, 1), value=_OUT)
    keys, labels = _candidates(table, score_threshold, multi_label, classes)
    if most is not None:
        best = keys.flatten(1).topk(at_most(keys.shape[1] * keys.shape[2], most)).indices
        keys = keys.where(torch.zeros_like(keys).flatten(1).scatter(1, best, 1.0).view_as(keys) > 0, _OUT)
    if not multi_label:
        corners = corners.gather(2, (labels % corners.shape[2])[..., None].expand(-1, -1, -1, 4))

    # ONNX would put the corners of an inverted box in order. For us it meets nothing, like an empty one.
    proper = corners.where((corners[..., 2:3] > corners[..., :1]) & (corners[..., 3:] > corners[..., 1:2]), 0)
    kept = partial(_kept, rows, strict_threshold(iou_threshold))
    if agnostic:
        marks = kept(proper.expand(-1, -1, keys.shape[2], -1).flatten(1, 2), keys.flatten(1)[:, None]).view_as(keys)
    elif not multi_label:
        by_class = keys.transpose(1, 2).where(torch.arange(table.shape[2])[:, None] == labels.transpose(1, 2), _OUT)
        marks = kept(proper[:, :, 0], by_class).amax(1)[..., None]
    elif boxes.dim() == 3:
        marks = kept(proper[:, :, 0], keys.transpose(1, 2)).transpose(1, 2)
    else:  # each class is an image to ONNX
        by_class = keys.transpose(1, 2)
        own = proper.expand(-1, -1, keys.shape[2], -1).transpose(1, 2).flatten(0, 1)
        marks = kept(own, by_class.flatten(0, 1)[:, None]).view_as(by_class).transpose(1, 2)

    values, order = pad(keys.where(marks > 0, _OUT).flatten(1), (0, rows), value=_OUT).topk(rows)
    found = values > _OUT
    order = order.where(found, 0)
    anchors, kept_labels = order // keys.shape[2], labels.expand_as(keys).flatten(1).gather(1, order)
    places = anchors * corners.shape[2] + kept_labels % corners.shape[2]
    chosen = corners.flatten(1, 2).gather(1, places[..., None].expand(-1, -1, 4)).where(found[..., None], 0)
    return chosen, values.where(found, 0), kept_labels.where(found, -1), anchors.where(found, -1), found.long().sum(1)


def _corners(boxes: Tensor, center_size: int) -> Tensor:
    """(B, N, 1 or C, 4)."""
    boxes = boxes if boxes.dim() == 4 else boxes[:, :, None]
    center, half = boxes[..., :2], boxes[..., 2:] / 2
    return torch.cat([center - half, center + half], -1) if center_size else boxes


def _candidates(table: Tensor, threshold: float, multi_label: bool, classes: list[int] | None) -> tuple[Tensor, Tensor]:
    """Their scores, (B, N, C) or (B, N, 1), and their classes, which broadcast to that."""
    sound = table.isnan().float().amax(2, keepdim=True) == 0
    keys, labels = (table, torch.arange(table.shape[2])[None, None]) if multi_label else table.max(2, keepdim=True)
    chosen = sound & (keys > threshold)
    if classes is not None:
        chosen = chosen & torch.tensor(np.isin(np.arange(int(table.shape[2])), classes))[labels]
    return keys.where(chosen, _OUT), labels


def _kept(rows: int, threshold: float, boxes: Tensor, scores: Tensor) -> Tensor:
    """1 in the place of each score that ONNX's NMS selects."""
    selected = non_max_suppression(boxes, scores, rows, threshold, _OUT, 0)
    return torch.zeros_like(scores).index_put((selected[:, 0], selected[:, 1], selected[:, 2]), torch.tensor(1.0))
