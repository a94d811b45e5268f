"""The overlap of rotated boxes."""

from __future__ import annotations

from itertools import product
from typing import Any, Literal, get_args

import numpy as np

from geomops._core import _rotated
from geomops._core._blocks import BLOCK_PAIRS, blocks
from geomops._runtime import checks
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place

Mode = Literal["iou", "iof", "overlap"]
MODES = get_args(Mode)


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
    result = place.empty((m, 1 if aligned else n), result_type(place.type_name(inputs[0]), mode))
    place.call(ENTRY, inputs, (mode, aligned), (result,))
    return result


def result_type(dtype: str, mode: str) -> str:
    """An area is never float16, which ends below 256 x 256."""
    return "float32" if (dtype, mode) == ("float16", "overlap") else checks.float_type("boxes1", dtype)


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
