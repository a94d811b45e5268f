"""The overlap of rotated boxes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from numpy.typing import ArrayLike

from geomops._core.rotated_iou import Mode, run
from geomops._ops._arrays import any_tensor, on_arrays
from geomops._runtime.arrays import Array
from geomops._runtime.backends import Backend

if TYPE_CHECKING:
    from torch import Tensor


# fmt: off
@overload
def rotated_iou(boxes1: Tensor, boxes2: Tensor | ArrayLike, mode: Mode = ..., aligned: bool = ..., *,
                backend: Backend = ...) -> Tensor: ...
@overload
def rotated_iou(boxes1: ArrayLike, boxes2: ArrayLike, mode: Mode = ..., aligned: bool = ..., *,
                backend: Backend = ...) -> Array: ...
# fmt: on
def rotated_iou(boxes1: Any, boxes2: Any, mode: Mode = "iou", aligned: bool = False, *, backend: Backend = None) -> Any:
    """The overlap of two sets of rotated boxes, by their true geometry.

    Args:
        boxes1: (m, 5), rows [cx, cy, w, h, radians], for areas; or (m, 7), rows [x, y, z, dx, dy, dz, heading] with z
            at the centre, for volumes. The first side points along (cos, sin).
        boxes2: (n, 5) or (n, 7), like `boxes1`.
        mode: "iou" divides the intersection by the union, "iof" by the box from `boxes2`, and "overlap" by nothing.
            "probiou", for 5 columns, is ultralytics' similarity of two Gaussians.
        aligned: pair row i with row i only.
        backend: as for `iou`.

    Returns:
        (m, n), or (m, 1) when aligned, in the boxes' type; but an "overlap" of float16 boxes is float32. A box with a
        side that is not positive, or a number that is not finite, overlaps nothing: it gives 0.
    """
    if any_tensor(boxes1, boxes2):
        from geomops.torch._ops import rotated as ops

        return ops.rotated_iou_with_gradient(boxes1, boxes2, mode, aligned, backend)
    return on_arrays(run, backend, boxes1, boxes2, mode, aligned)
