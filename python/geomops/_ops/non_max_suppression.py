"""ONNX's NonMaxSuppression: every box has a score for every class."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

from numpy.typing import ArrayLike

from geomops._core.non_max_suppression import run
from geomops._ops._arrays import any_tensor, on_arrays
from geomops._runtime import checks
from geomops._runtime.arrays import Array
from geomops._runtime.backends import Backend

if TYPE_CHECKING:
    from torch import Tensor


# fmt: off
@overload
def non_max_suppression(
    boxes: Tensor, scores: Tensor | ArrayLike, max_output_boxes_per_class: int = ..., iou_threshold: float = ...,
    score_threshold: float | None = ..., center_point_box: int = ..., *, padded: Literal[False] = ...,
    backend: Backend = ...) -> Tensor: ...
@overload
def non_max_suppression(
    boxes: Tensor, scores: Tensor | ArrayLike, max_output_boxes_per_class: int = ..., iou_threshold: float = ...,
    score_threshold: float | None = ..., center_point_box: int = ..., *, padded: Literal[True],
    backend: Backend = ...) -> tuple[Tensor, Tensor]: ...
@overload
def non_max_suppression(
    boxes: ArrayLike, scores: ArrayLike, max_output_boxes_per_class: int = ..., iou_threshold: float = ...,
    score_threshold: float | None = ..., center_point_box: int = ..., *, padded: Literal[False] = ...,
    backend: Backend = ...) -> Array: ...
@overload
def non_max_suppression(
    boxes: ArrayLike, scores: ArrayLike, max_output_boxes_per_class: int = ..., iou_threshold: float = ...,
    score_threshold: float | None = ..., center_point_box: int = ..., *, padded: Literal[True],
    backend: Backend = ...) -> tuple[Array, Array]: ...
# fmt: on
def non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_boxes_per_class: int = 0,
    iou_threshold: float = 0.0,
    score_threshold: float | None = None,
    center_point_box: int = 0,
    *,
    padded: bool = False,
    backend: Backend = None,
) -> Any:
    """ONNX's NonMaxSuppression, with onnxruntime's results index for index.

    Args:
        boxes: (B, N, 4), the two ends of either diagonal, or [x, y, width, height] with `center_point_box`.
        scores: (B, C, N). Ties go to the lower index; a NaN score is never selected.
        max_output_boxes_per_class: as in ONNX, the default of 0 selects nothing. Any larger value is allowed.
        iou_threshold: a box is dropped if its IoU with a selected box of its batch and class is above this.
        score_threshold: only scores above this take part.
        center_point_box: 0 or 1.
        padded: return a result whose shape does not depend on the data, so that a device need not be waited for.
        backend: as for `iou`.

    Returns:
        (S, 3) int64, rows [batch, class, box], by batch, then class, then falling score. If `padded`, a pair:
        B * C * min(max_output_boxes_per_class, N) rows, which are -1 after the selected ones, and S as a (1,) int64.
    """
    options = max_output_boxes_per_class, iou_threshold, score_threshold, center_point_box
    if any_tensor(boxes, scores):
        from geomops.torch._ops import non_max_suppression as ops

        op = ops.non_max_suppression_padded if checks.flag("padded", padded) else ops.non_max_suppression
        return op(boxes, scores, *options, backend)
    return on_arrays(run, backend, boxes, scores, *options, padded)
