"""The overlap of rotated boxes."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING, Any, Literal, get_args, overload

import numpy as np
from numpy.typing import ArrayLike

from geomops._ops import _rotated
from geomops._ops.iou import BLOCK_PAIRS, blocks
from geomops._runtime import checks
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array, any_tensor
from geomops._runtime.backends import Backend, host_place
from geomops._runtime.place import Place

if TYPE_CHECKING:
    from torch import Tensor

Mode = Literal["iou", "iof", "overlap"]
MODES = get_args(Mode)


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
        boxes2: (n, 5) or (n, 7), like `boxes1` and of the same type.
        mode: "iou" divides the intersection by the union, "iof" by the box from `boxes2`, and "overlap" by nothing.
        aligned: pair row i with row i only.
        backend: as for `iou`.

    Returns:
        (m, n), or (m, 1) when aligned, in the boxes' type. A box with a side that is not positive, or a number that is
        not finite, overlaps nothing: it gives 0.
    """
    if any_tensor(boxes1, boxes2):
        from geomops.torch._ops import rotated as ops

        return ops.rotated_iou(boxes1, boxes2, mode, aligned, backend)
    return run(host_place(backend), boxes1, boxes2, mode, aligned)


def run(place: Place, boxes1: Any, boxes2: Any, mode: Any, aligned: Any) -> Any:
    # An empty list takes the other set's columns.
    boxes2 = place.array("boxes2", boxes2)
    boxes1 = place.array("boxes1", boxes1, (0, boxes2.shape[1] if boxes2.ndim == 2 else _rotated.FLAT))
    _rotated.check_shape("boxes1", boxes1.shape)
    m, columns = boxes1.shape
    boxes2 = place.array("boxes2", boxes2, (0, columns))
    if boxes2.shape[1:] != (columns,):
        raise checks.misshaped("boxes2", f"(N, {columns}), like boxes1", boxes2.shape)
    mode, aligned, n = checks.choice("mode", mode, MODES), checks.flag("aligned", aligned), len(boxes2)
    if aligned and m != n:
        raise checks.misshaped("boxes2", f"({m}, {columns}), like boxes1, when aligned", boxes2.shape)
    checks.at_most("the number of boxes1", m, checks.MAX_INDEX)
    checks.at_most("the number of boxes2", n, checks.MAX_INDEX)

    inputs = place.coordinates(_rotated.spoiled, boxes1=boxes1, boxes2=boxes2)
    result = place.empty((m, 1 if aligned else n), checks.float_type("boxes1", place.type_name(inputs[0])))
    place.call(ENTRY, inputs, (mode, aligned), (result,))
    return result


def statement(boxes1: Array, boxes2: Array, mode: str, aligned: bool, out: Array) -> None:
    first, second = _rotated.fields(boxes1), _rotated.fields(boxes2)
    (low, high), (other_low, other_high) = _rotated.bounds(first), _rotated.bounds(second)
    out[...] = 0
    width = max(min(out.shape[1], BLOCK_PAIRS), 1)
    for rows, columns in product(blocks(out.shape[0], BLOCK_PAIRS // width), blocks(out.shape[1], width)):
        others = np.s_[:, rows, None] if aligned else np.s_[:, None, columns]
        near = (low[:, rows, None] < other_high[others]) & (other_low[others] < high[:, rows, None])
        row, column = np.nonzero(near[0] & near[1])
        row, column = row + rows.start, column + columns.start
        overlap = _rotated.intersect(first.take(row, axis=1), second.take(row if aligned else column, axis=1))
        whole = overlap.union if mode == "iou" else overlap.second if mode == "iof" else overlap.scale
        out[row, column] = overlap.shared / np.maximum(whole, np.finfo(whole.dtype).tiny)


ENTRY = Entry("aclnnGeomRotatedIou", inputs=(2, 2), scalars=(str, bool), outputs=(2,), statement=statement)
