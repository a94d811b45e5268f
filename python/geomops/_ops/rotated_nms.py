"""Non-maximum suppression of rotated boxes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from geomops._ops import _greedy, _rotated
from geomops._ops.nms import by_label, run_entry
from geomops._runtime import checks
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array, any_tensor
from geomops._runtime.backends import Backend, host_place
from geomops._runtime.place import Place

if TYPE_CHECKING:
    from torch import Tensor


# fmt: off
@overload
def rotated_nms(boxes: Tensor, scores: Tensor | ArrayLike, iou_threshold: float, *,
                labels: Tensor | ArrayLike | None = ..., max_output: int | None = ..., padded: Literal[False] = ...,
                backend: Backend = ...) -> Tensor: ...
@overload
def rotated_nms(boxes: Tensor, scores: Tensor | ArrayLike, iou_threshold: float, *,
                labels: Tensor | ArrayLike | None = ..., max_output: int | None = ..., padded: Literal[True],
                backend: Backend = ...) -> tuple[Tensor, Tensor]: ...
@overload
def rotated_nms(boxes: ArrayLike, scores: ArrayLike, iou_threshold: float, *, labels: ArrayLike | None = ...,
                max_output: int | None = ..., padded: Literal[False] = ..., backend: Backend = ...) -> Array: ...
@overload
def rotated_nms(boxes: ArrayLike, scores: ArrayLike, iou_threshold: float, *, labels: ArrayLike | None = ...,
                max_output: int | None = ..., padded: Literal[True], backend: Backend = ...) -> tuple[Array, Array]: ...
# fmt: on
def rotated_nms(
    boxes: Any,
    scores: Any,
    iou_threshold: float,
    *,
    labels: Any = None,
    max_output: int | None = None,
    padded: bool = False,
    backend: Backend = None,
) -> Any:
    """`nms` of rotated boxes, with the same other arguments and the same result.

    Args:
        boxes: (N, 5) or (N, 7), as for `rotated_iou`. The latter are seen from above: z and dz are ignored.
    """
    if any_tensor(boxes, scores, labels):
        from geomops.torch._ops import rotated as ops

        op = ops.rotated_nms_padded if checks.flag("padded", padded) else ops.rotated_nms
        return op(boxes, scores, labels, iou_threshold, max_output, backend)
    return run(host_place(backend), boxes, scores, labels, iou_threshold, max_output, padded)


def run(
    place: Place, boxes: Any, scores: Any, labels: Any, iou_threshold: Any, max_output: Any, padded: Any = False
) -> Any:
    boxes = place.array("boxes", boxes, (0, _rotated.FLAT))
    _rotated.check_shape("boxes", boxes.shape)
    return run_entry(place, ENTRY, _spoils, boxes, scores, labels, iou_threshold, max_output, padded)


def statement(boxes: Array, scores: Array, labels: Array | None, iou_threshold: float, limit: int) -> Array:
    fields = _rotated.fields(_rotated.from_above(boxes))
    threshold = fields.dtype.type(iou_threshold)

    def suppress(order: Array) -> Array:
        ranked = fields.take(order, axis=1)
        (left, bottom), (right, top) = _rotated.bounds(ranked)

        def suppresses(best: int, others: Array) -> Array:
            result = (bottom[others] < top[best]) & (bottom[best] < top[others])
            if result.any():
                overlap = _rotated.intersect(ranked[:, best, None], ranked.take(others[result], axis=1))
                result[result] = overlap.union * threshold < overlap.shared
            return np.asarray(result)

        return order[_greedy.choose(left, right, suppresses, limit)]

    return by_label(suppress, scores, labels)[:limit].copy()


def _spoils(boxes: Array) -> bool:
    return _rotated.spoiled(_rotated.from_above(boxes))


ENTRY = Entry("aclnnGeomRotatedNms", inputs=(2, 1, 1), scalars=(float, int, bool), outputs=(1, 1), statement=statement)
