"""Soft NMS and `nms_match`. As in mmcv, they run on the host whatever the device."""

# mypy: allow-untyped-calls
from __future__ import annotations

from typing import Any

import numpy as np

import torch
from geomops._runtime import checks
from geomops._runtime.arrays import Array
from geomops._runtime.untraced import untraced
from geomops.torch._compat._arguments import as_boxes, as_tensor, as_threshold, require_offset, require_shapes
from geomops.torch._compat._on_host import box_fields, overlaps_with, reals
from geomops.torch._tensors import to_array
from torch import Tensor


class _MisshapedError(ValueError, AssertionError):
    """mmcv's tests expect the second."""


def soft_nms(boxes: Any, scores: Any, *options: Any, **keywords: Any) -> tuple[Any, Any]:
    """The rows [x0, y0, x1, y1, decayed score] and their indices, as NumPy arrays if `boxes` is one."""
    rows, keep = select(as_tensor(boxes), as_tensor(scores), None, *options, **keywords)
    return (rows.numpy(), keep.numpy()) if isinstance(boxes, np.ndarray) else (rows, keep)


def select(
    boxes: Tensor,
    scores: Tensor,
    labels: Tensor | None,
    iou_threshold: float = 0.3,
    sigma: float = 0.5,
    min_score: float = 1e-3,
    method: str = "linear",
    offset: int = 0,
    *,
    iou_thr: float | None = None,  # the name in older configurations
    max_num: int = -1,
) -> tuple[Tensor, Tensor]:
    """As in mmcv, the best box stays even if it is below `min_score`."""
    boxes = as_boxes("boxes", boxes, 4)
    require_shapes(boxes=(boxes, "N, 4"), scores=(scores, "N"), **({} if labels is None else {"idxs": (labels, "N")}))
    require_offset(offset)
    threshold = as_threshold(iou_threshold if iou_thr is None else iou_thr)
    if checks.choice("method", method, ("naive", "linear", "gaussian")) == "gaussian" and not sigma > 0:
        raise ValueError(f"sigma must be positive, got {sigma}")
    limit = max_num if max_num > 0 else len(boxes)

    def decay(overlaps: Array) -> Any:
        if method == "gaussian":
            return np.exp(-(overlaps * overlaps) / float(sigma))
        return np.where(overlaps >= threshold, 1 - overlaps if method == "linear" else 0, 1)

    def on_host() -> tuple[Tensor, Tensor]:
        corners, ranks = boxes.detach().cpu(), reals(scores).copy()
        classes = np.zeros(len(ranks)) if labels is None else to_array(labels)
        fields, candidates = box_fields(reals(corners), offset), np.flatnonzero(~np.isnan(ranks))
        candidates = candidates[np.argsort(classes[candidates], kind="stable")]
        kept = []
        for rest in np.split(candidates, np.flatnonzero(np.diff(classes[candidates])) + 1):
            for _ in range(limit):
                if not len(rest):
                    break
                kept.append(best := rest[ranks[rest].argmax()])
                rest = rest[rest != best]
                ranks[rest] *= decay(overlaps_with(fields, best, rest, offset))
                rest = rest[ranks[rest] >= float(min_score)]
        keep = np.array(kept, np.int64)
        if labels is not None:
            keep = keep[np.lexsort([keep, -ranks[keep]])][:limit]
            keep = keep[: max(int(np.count_nonzero(ranks[keep] >= float(min_score))), 1)]
        rows = torch.cat([corners[keep], torch.from_numpy(ranks[keep, None])], dim=1)
        dtype = torch.promote_types(boxes.dtype, scores.dtype if scores.is_floating_point() else torch.float32)
        return rows.to(dtype).to(boxes.device), torch.from_numpy(keep).to(boxes.device)

    result: tuple[Tensor, Tensor] = untraced(on_host)
    return result


def nms_match(dets: Any, iou_threshold: float) -> Any:
    """For each row [x0, y0, x1, y1, score] that NMS keeps: its index, and then those that it suppressed, by score."""
    if len(dets) and dets.shape[1:] != (5,):
        raise _MisshapedError(checks.misshaped("dets", "(n, 5)", dets.shape))
    return untraced(_match, dets, as_threshold(iou_threshold))


def _match(dets: Any, threshold: float) -> list[Any]:
    table = reals(as_boxes("dets", as_tensor(dets), 5))
    fields, rest = box_fields(table[:, :4], 0), np.argsort(-table[:, 4], kind="stable")
    rest, groups = rest[~np.isnan(table[rest, 4])], []
    while len(rest):
        matched = overlaps_with(fields, rest[0], rest, 0) >= threshold
        matched[0] = True
        groups.append(rest[matched])
        rest = rest[~matched]
    if not groups or isinstance(dets, np.ndarray):
        return groups
    return list(torch.from_numpy(np.concatenate(groups)).to(dets.device).split([len(group) for group in groups]))
