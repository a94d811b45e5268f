"""Non-maximum suppression of one image's boxes, with or without labels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from geomops._ops import _boxes, _greedy
from geomops._runtime import checks
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array, any_tensor
from geomops._runtime.backends import Backend, host_place
from geomops._runtime.place import Judge, Place

if TYPE_CHECKING:
    from torch import Tensor


# fmt: off
@overload
def nms(boxes: Tensor, scores: Tensor | ArrayLike, iou_threshold: float, *, labels: Tensor | ArrayLike | None = ...,
        max_output: int | None = ..., padded: Literal[False] = ..., backend: Backend = ...) -> Tensor: ...
@overload
def nms(boxes: Tensor, scores: Tensor | ArrayLike, iou_threshold: float, *, labels: Tensor | ArrayLike | None = ...,
        max_output: int | None = ..., padded: Literal[True], backend: Backend = ...) -> tuple[Tensor, Tensor]: ...
@overload
def nms(boxes: ArrayLike, scores: ArrayLike, iou_threshold: float, *, labels: ArrayLike | None = ...,
        max_output: int | None = ..., padded: Literal[False] = ..., backend: Backend = ...) -> Array: ...
@overload
def nms(boxes: ArrayLike, scores: ArrayLike, iou_threshold: float, *, labels: ArrayLike | None = ...,
        max_output: int | None = ..., padded: Literal[True], backend: Backend = ...) -> tuple[Array, Array]: ...
# fmt: on
def nms(
    boxes: Any,
    scores: Any,
    iou_threshold: float,
    *,
    labels: Any = None,
    max_output: int | None = None,
    padded: bool = False,
    backend: Backend = None,
) -> Any:
    """torchvision's `nms`, or with labels its `batched_nms`.

    Args:
        boxes: (N, 4), rows [x0, y0, x1, y1].
        scores: (N,). Ties go to the lower index; a NaN score is never selected.
        iou_threshold: a box is dropped if its IoU with a kept box is above this.
        labels: (N,) whole numbers. Boxes of different labels never suppress each other.
        max_output: stop after this many boxes.
        padded: return a result whose shape does not depend on the data, so that a device need not be waited for.
        backend: as for `iou`.

    Returns:
        (S,) int64, the indices of the kept boxes by falling score. If `padded`, a pair: min(max_output, N) indices,
        which are -1 after the kept ones, and S as a (1,) int64.
    """
    if any_tensor(boxes, scores, labels):
        from geomops.torch._ops import nms as ops

        op = ops.nms_padded if checks.flag("padded", padded) else ops.nms
        return op(boxes, scores, labels, iou_threshold, max_output, backend)
    return run(host_place(backend), boxes, scores, labels, iou_threshold, max_output, padded)


def run(
    place: Place, boxes: Any, scores: Any, labels: Any, iou_threshold: Any, max_output: Any, padded: Any = False
) -> Any:
    boxes = place.array("boxes", boxes, (0, 4))
    if boxes.shape[1:] != (4,):
        raise checks.misshaped("boxes", "(N, 4)", boxes.shape)
    return run_entry(place, ENTRY, _spoils, boxes, scores, labels, iou_threshold, max_output, padded)


def run_entry(
    place: Place,
    entry: Entry,
    spoils: Judge,
    boxes: Any,
    scores: Any,
    labels: Any,
    iou_threshold: Any,
    max_output: Any,
    padded: Any,
) -> Any:
    """All of `run` that does not depend on the kind of box."""
    size = limit = len(boxes)
    scores = place.array("scores", scores)
    if scores.shape != (size,):
        raise checks.misshaped("scores", f"({size},) to match boxes", scores.shape)
    checks.at_most("the number of boxes", size, _greedy.MAX_BOXES)
    if max_output is not None:
        limit = min(checks.integer("max_output", max_output), size)
        if limit < 0:
            raise ValueError(f"max_output must be at least 0, or None for no limit, got {limit}")
    scalars, padded = (_greedy.checked_threshold(iou_threshold), limit), checks.flag("padded", padded)
    if labels is not None:
        labels = place.array("labels", labels)
        if labels.shape != (size,):
            raise checks.misshaped("labels", f"({size},) to match boxes", labels.shape)
        labels = place.labels(labels)
    inputs = place.coordinates(spoils, boxes=boxes)[0], place.scores(scores, None)[0], labels
    return place.select(entry, inputs, scalars, (limit,), padded)


def statement(boxes: Array, scores: Array, labels: Array | None, iou_threshold: float, limit: int) -> Array:
    corners = _boxes.planes(boxes)
    threshold = at_or_below(iou_threshold, corners.dtype.type)
    return by_label(lambda order: _greedy.suppress(corners, order, threshold, limit), scores, labels)[:limit].copy()


def at_or_below(threshold: float, real: type[np.floating]) -> np.floating:
    """torchvision compares IoUs with a double. This value, of the IoUs' own type, makes the same decisions."""
    nearest = real(threshold)
    below: np.floating = np.nextafter(nearest, real(0))
    return below if float(nearest) > threshold else nearest


def by_label(suppress: Callable[[Array], Array], scores: Array, labels: Array | None) -> Array:
    """What `suppress` keeps of each label's ranking, by falling score."""
    order = _greedy.ranking(scores, None)
    if labels is None:
        return suppress(order)
    grouped = order[np.argsort(labels[order], kind="stable")]
    kept = np.zeros(len(scores), bool)
    for group in np.split(grouped, np.flatnonzero(np.diff(labels[grouped])) + 1):
        kept[suppress(group)] = True
    return order[np.flatnonzero(kept[order])]


def _spoils(boxes: Array) -> bool:
    corners = boxes.T
    return _boxes.spoiled(_boxes.over_union, corners, corners)


ENTRY = Entry("aclnnGeomNms", inputs=(2, 1, 1), scalars=(float, int, bool), outputs=(1, 1), statement=statement)
