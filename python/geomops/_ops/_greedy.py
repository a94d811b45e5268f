"""What every form of non-maximum suppression shares: its checks, and the greedy choice in NumPy."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from geomops._ops import _boxes
from geomops._runtime import checks
from geomops._runtime.arrays import Array

MAX_BOXES = 2**30


def checked_threshold(value: Any) -> float:
    threshold = checks.real("iou_threshold", value)
    if not 0 <= threshold <= 1:
        raise ValueError(f"iou_threshold must be within [0, 1], got {threshold}")
    return threshold


def ranking(scores: Array, threshold: float | None) -> Array:
    """The candidates by falling score, ties to the lower index."""
    scores = scores.astype(np.float32)
    candidates = np.flatnonzero(~np.isnan(scores) if threshold is None else scores > np.float32(threshold))
    return candidates[np.argsort(-scores[candidates], kind="stable")]


def choose(left: Array, right: Array, suppresses: Callable[[int, Array], Array], limit: int) -> Array:
    """Keeps the first candidate, drops those that it `suppresses`, and repeats. Returns the positions of the kept.

    Candidates reach from `left` to `right` along one axis. Only those that meet there are compared.
    """
    by_left = np.argsort(left)
    starts = np.searchsorted(np.maximum.accumulate(np.fmax(right[by_left], -np.inf)), left)
    ends = np.searchsorted(left[by_left], right)
    alive = np.ones(len(left), bool)
    keep: list[int] = []
    for best in range(len(left)):
        if len(keep) == limit:
            break
        if alive[best]:
            keep.append(best)
            alive[best] = False
            near = by_left[starts[best] : ends[best]]
            near = near[alive[near]]
            alive[near[suppresses(best, near)]] = False
    return np.array(keep, np.int64)


def suppress(corners: Array, order: Array, threshold: np.floating, limit: int, labels: Array | None = None) -> Array:
    """Greedy NMS of the upright boxes that `order` lists. With `labels`, a box suppresses only those of its own."""
    ranked = corners.take(order, axis=1)

    def suppresses(best: int, others: Array) -> Array:
        close = _boxes.over_union(ranked[:, best], ranked.take(others, axis=1)) > threshold
        return close if labels is None else close & (labels[order[others]] == labels[order[best]])

    return order[choose(ranked[0], ranked[2], suppresses, limit)]
