"""Non-maximum suppression of rotated boxes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

from numpy.typing import ArrayLike

from geomops._core.rotated_nms import Overlap, run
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
                overlap: Overlap = ..., greedy: bool = ..., backend: Backend = ...) -> Tensor: ...
@overload
def rotated_nms(boxes: Tensor, scores: Tensor | ArrayLike, iou_threshold: float, *,
                labels: Tensor | ArrayLike | None = ..., max_output: int | None = ..., padded: Literal[True],
                overlap: Overlap = ..., greedy: bool = ..., backend: Backend = ...) -> tuple[Tensor, Tensor]: ...
@overload
def rotated_nms(boxes: ArrayLike, scores: ArrayLike, iou_threshold: float, *, labels: ArrayLike | None = ...,
                max_output: int | None = ..., padded: Literal[False] = ..., overlap: Overlap = ...,
                greedy: bool = ..., backend: Backend = ...) -> Array: ...
@overload
def rotated_nms(boxes: ArrayLike, scores: ArrayLike, iou_threshold: float, *, labels: ArrayLike | None = ...,
                max_output: int | None = ..., padded: Literal[True], overlap: Overlap = ..., greedy: bool = ...,
                backend: Backend = ...) -> tuple[Array, Array]: ...
# fmt: on
def rotated_nms(
    boxes: Any,
    scores: Any,
    iou_threshold: float,
    *,
    labels: Any = None,
    max_output: int | None = None,
    padded: bool = False,
    overlap: Overlap = "iou",
    greedy: bool = True,
    backend: Backend = None,
) -> Any:
    """`nms` of rotated boxes, with the same other arguments and the same result.

    Args:
        boxes: (N, 5) or (N, 7), as for `rotated_iou`. The latter are seen from above: z and dz are ignored.
        overlap: the mode of `rotated_iou` that is compared with the threshold, "iou" or "probiou".
        greedy: False is Fast NMS, in which any better box suppresses, whether or not it is kept.
    """
    if any_tensor(boxes, scores, labels):
        from geomops.torch._ops import rotated as ops

        padded = checks.flag("padded", padded)
        if overlap == "iou" and greedy is True:
            op = ops.rotated_nms_padded if padded else ops.rotated_nms
            return op(boxes, scores, labels, iou_threshold, max_output, backend)
        op = ops.rotated_nms_v2_padded if padded else ops.rotated_nms_v2
        return op(boxes, scores, labels, iou_threshold, max_output, overlap, greedy, backend)
    return on_arrays(run, backend, boxes, scores, labels, iou_threshold, max_output, overlap, greedy, padded)
