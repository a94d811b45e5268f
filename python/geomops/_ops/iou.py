"""Intersection over union, and the measures that are built on it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from numpy.typing import ArrayLike

from geomops._core.iou import Mode, run
from geomops._ops._arrays import any_tensor, on_arrays
from geomops._runtime.arrays import Array
from geomops._runtime.backends import Backend

if TYPE_CHECKING:
    from torch import Tensor


# fmt: off
@overload
def iou(bboxes: Tensor, gtboxes: Tensor | ArrayLike, mode: Mode = ..., eps: float = ..., aligned: bool = ..., *,
        out: Tensor | None = ..., backend: Backend = ...) -> Tensor: ...
@overload
def iou(bboxes: ArrayLike, gtboxes: ArrayLike, mode: Mode = ..., eps: float = ..., aligned: bool = ..., *,
        out: Array | None = ..., backend: Backend = ...) -> Array: ...
# fmt: on
def iou(
    bboxes: Any,
    gtboxes: Any,
    mode: Mode = "iou",
    eps: float = 0.0,
    aligned: bool = False,
    *,
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """The overlap of two sets of boxes, as CANN's aclnnIou.

    Args:
        bboxes: (m, 4), rows [x0, y0, x1, y1].
        gtboxes: (n, 4), likewise.
        mode: "iou" divides the intersection by the union, "iof" by the area of the box from `gtboxes`.
            "giou", "diou" and "ciou" are torchvision's generalized, distance and complete IoU.
        eps: added to the sides of both boxes and of their intersection; 1 counts inclusive pixels. It must be 0 for
            torchvision's modes.
        aligned: pair row i with row i only.
        out: where to write the result; it may be a view.
        backend: "npu", "sim", "cpu" or "numpy". By default GEOMOPS_BACKEND decides, or else where the data lies.

    Returns:
        (m, n), or (m, 1) when aligned, in the boxes' type. 0/0 and pairs with a NaN coordinate give NaN.
    """
    if any_tensor(bboxes, gtboxes, out):
        from geomops.torch._ops import iou as ops

        if out is None:
            return ops.iou(bboxes, gtboxes, mode, eps, aligned, backend)
        return ops.into(out, bboxes, gtboxes, mode, eps, aligned, backend)
    return on_arrays(run, backend, bboxes, gtboxes, mode, eps, aligned, out)
