"""What every form of non-maximum suppression shares: its checks, and the greedy choice in NumPy."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from geomops._core import _boxes
from geomops._runtime import checks
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Judge, Place

MAX_BOXES = 2**30


def checked_threshold(value: Any) -> float:
    threshold = checks.real("iou_threshold", value)
    if not 0 <= threshold <= 1:
        raise ValueError(f"iou_threshold must be within [0, 1], got {threshold}")
    return threshold


def run(
    place: Place,
    entry: Entry,
    spoils: Judge,
    boxes: Any,
    scores: Any,
    labels: Any,
    iou_threshold: Any,
    max_output: Any,
    padded: Any,
    *options: Any,
) -> Any:
    """All of an NMS's `run` that does not depend on the kind of box. `options` are the entry's own scalars."""
    size = limit = len(boxes)
    scores = place.array("scores", scores)
    if scores.shape != (size,):
        raise checks.misshaped("scores", f"({size},) to match boxes", scores.shape)
    checks.at_most("the number of boxes", size, MAX_BOXES)
    if max_output is not None:
        limit = min(checks.integer("max_output", max_output), size)
        if limit < 0:
            raise ValueError(f"max_output must be at least 0, or None for no limit, got {limit}")
    scalars, padded = (checked_threshold(iou_threshold), limit, *options), checks.flag("padded", padded)
    if labels is not None:
        labels = place.array("labels", labels)
        if labels.shape != (size,):
            raise checks.misshaped("labels", f"({size},) to match boxes", labels.shape)
        labels = place.labels(labels)
    inputs = place.coordinates(spoils, boxes=boxes)[0], place.scores(scores, None)[0], labels
    return place.select(entry, inputs, scalars, (limit,), padded)


def at_or_below(threshold: float, real: type[np.floating]) -> np.floating:
    """torchvision compares IoUs with a double. This value, of the IoUs' own type, makes the same decisions."""
    nearest = real(threshold)
    below: np.floating = np.nextafter(nearest, real(0))
    return below if float(nearest) > threshold else nearest


def by_label(suppress: Callable[[Array], Array], scores: Array, labels: Array | None) -> Array:
    """What `suppress` keeps of each label's ranking, by falling score."""
    order = ranking(scores, None)
    if labels is None:
        return suppress(order)
    grouped = order[np.argsort(labels[order], kind="stable")]
    kept = np.zeros(len(scores), bool)
    for group in np.split(grouped, np.flatnonzero(np.diff(labels[grouped])) + 1):
        kept[suppress(group)] = True
    return order[np.flatnonzero(kept[order])]


def ranking(scores: Array, threshold: float | None) -> Array:
    """The candidates by falling score, ties to the lower index."""
    scores = scores.astype(np.float32)
    candidates = np.flatnonzero(~np.isnan(scores) if threshold is None else scores > np.float32(threshold))
    return candidates[np.argsort(-scores[candidates], kind="stable")]


def choose(
    left: Array, right: Array, suppresses: Callable[[int, Array], Array], limit: int, greedy: bool = True
) -> Array:
    """Keeps the first candidate, drops those that it `suppresses`, and repeats. Returns the positions of the kept.

    Candidates reach from `left` to `right` along one axis. Only those that meet there are compared.
    Unless `greedy`, a dropped candidate drops others too.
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
        if alive[best] or not greedy:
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
