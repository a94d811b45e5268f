"""Non-maximum suppression of rotated boxes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

from numpy.typing import ArrayLike

from geomops._core.rotated_nms import run
from geomops._ops._arrays import any_tensor, on_arrays
from geomops._runtime import checks
from geomops._runtime.arrays import Array
from geomops._runtime.backends import Backend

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
    return on_arrays(run, backend, boxes, scores, labels, iou_threshold, max_output, padded)
