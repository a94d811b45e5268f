"""NMS of any quadrilaterals, which Gliding Vertex predicts. It runs on the host whatever the device."""

from __future__ import annotations

import numpy as np

import torch
from geomops._runtime.arrays import Array
from geomops._runtime.untraced import untraced
from geomops.torch._compat import _quadrilaterals
from geomops.torch._compat._arguments import as_boxes, as_threshold, require_shapes
from geomops.torch._compat._on_host import reals
from geomops.torch._tensors import to_array
from torch import Tensor

_BLOCK = 64  # boxes that are settled at a time


def nms_quadri(
    dets: Tensor, scores: Tensor, iou_threshold: float, labels: Tensor | None = None
) -> tuple[Tensor, Tensor | None]:
    """The kept rows [four corners, score] and their indices. Different labels never suppress each other."""
    if not len(as_boxes("dets", dets, 8)):
        return dets, None
    require_shapes(dets=(dets, "N, 8"), scores=(scores, "N"), **({} if labels is None else {"labels": (labels, "N")}))
    keep = untraced(_select, dets, scores, labels, as_threshold(iou_threshold)).to(dets.device)
    return torch.cat([dets[keep], scores[keep, None]], dim=1), keep


def _select(dets: Tensor, scores: Tensor, labels: Tensor | None, threshold: float) -> Tensor:
    corners, ranks = torch.from_numpy(reals(dets)), reals(scores)
    classes = np.zeros(len(ranks)) if labels is None else to_array(labels)

    def suppresses(better: Array, others: Array) -> Array:
        above = _quadrilaterals.iou(corners[better], corners[others]).numpy() > threshold
        return np.asarray(above & (classes[better, None] == classes[others]))

    rest, kept = np.argsort(-ranks, kind="stable")[: np.count_nonzero(~np.isnan(ranks))], []
    while len(rest):
        block, rest = rest[:_BLOCK], rest[_BLOCK:]
        alive = np.ones(len(block), bool)
        for index, row in enumerate(np.triu(suppresses(block, block), 1)):
            alive &= ~(row & alive[index])
        kept += block[alive].tolist()
        rest = rest[~suppresses(block[alive], rest).any(0)]
    return torch.tensor(kept, dtype=torch.int64)
