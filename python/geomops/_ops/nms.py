"""Non-maximum suppression of one image's boxes, with or without labels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

from numpy.typing import ArrayLike

from geomops._core.nms import run
from geomops._ops._arrays import any_tensor, on_arrays
from geomops._runtime import checks
from geomops._runtime.arrays import Array
from geomops._runtime.backends import Backend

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
    return on_arrays(run, backend, boxes, scores, labels, iou_threshold, max_output, padded)
