"""Which of some turned boxes hold each point of a cloud."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from numpy.typing import ArrayLike

from geomops._core.points_in_boxes import Mode, run
from geomops._ops._arrays import any_tensor, on_arrays
from geomops._runtime.arrays import Array
from geomops._runtime.backends import Backend

if TYPE_CHECKING:
    from torch import Tensor


# fmt: off
@overload
def points_in_boxes(points: Tensor, boxes: Tensor | ArrayLike, mode: Mode = ..., margin: float = ..., *,
                    backend: Backend = ...) -> Tensor: ...
@overload
def points_in_boxes(points: ArrayLike, boxes: ArrayLike, mode: Mode = ..., margin: float = ..., *,
                    backend: Backend = ...) -> Array: ...
# fmt: on
def points_in_boxes(
    points: Any, boxes: Any, mode: Mode = "first", margin: float = 0.0, *, backend: Backend = None
) -> Any:
    """For each point, the boxes of its cloud that hold it.

    Args:
        points: (B, N, 3).
        boxes: (B, T, 7): x, y and z of the centre, the sides dx, dy and dz, and the heading, which
            is the angle in radians from the x axis to the side dx, towards the y axis.
        mode: "first" or "all".
        margin: moves the four upright faces outwards. A point on one is outside; one on the top or bottom is inside.
        backend: as for `iou`.

    Returns:
        For "first", (B, N) int32: the lowest box that holds the point, or -1. For "all", (B, N, T) bool.
    """
    if any_tensor(points, boxes):
        from geomops.torch._ops import points_in_boxes as ops

        return ops.points_in_boxes(points, boxes, mode, margin, backend)
    return on_arrays(run, backend, points, boxes, mode, margin)
