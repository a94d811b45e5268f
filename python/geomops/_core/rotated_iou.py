"""The overlap of rotated boxes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any, Literal, get_args

import numpy as np

from geomops._core import _probiou, _rotated, _rotated_gradient
from geomops._core._blocks import BLOCK_PAIRS, blocks
from geomops._runtime import checks
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place

Mode = Literal["iou", "iof", "overlap", "probiou"]
MODES = get_args(Mode)


def run(place: Place, boxes1: Any, boxes2: Any, mode: Any, aligned: Any) -> Any:
    inputs, mode, aligned = _checked(place, boxes1, boxes2, mode, aligned)
    shape = len(inputs[0]), 1 if aligned else len(inputs[1])
    result = place.empty(shape, result_type(place.type_name(inputs[0]), mode))
    place.call(ENTRY, inputs, (mode, aligned), (result,))
    return result


def run_backward(
    place: Place, incoming: Any, result: Any, boxes1: Any, boxes2: Any, mode: Any, first: bool, second: bool
) -> tuple[Any, Any]:
    """Of an aligned call that gave `result`: the gradient of each set, or no rows if it is not wanted."""
    sets, mode, _ = _checked(place, boxes1, boxes2, mode, True)
    (pairs, columns), dtype = sets[0].shape, checks.float_type("boxes1", place.type_name(sets[0]))
    values = []
    for name, value in ("result", result), ("gradient", incoming):
        values.append(place.floats(name, place.array(name, value)))
        if values[-1].shape != (pairs, 1):
            raise checks.misshaped(name, f"({pairs}, 1)", values[-1].shape)
    gradients = place.empty((pairs * first, columns), dtype), place.empty((pairs * second, columns), dtype)
    place.call(BACKWARD_ENTRY, (*sets, *values), (mode,), gradients)
    return gradients


def _checked(place: Place, boxes1: Any, boxes2: Any, mode: Any, aligned: Any) -> tuple[Sequence[Any], Mode, bool]:
    # An empty list takes the other set's columns.
    boxes2 = place.array("boxes2", boxes2)
    boxes1 = place.array("boxes1", boxes1, (0, boxes2.shape[1] if boxes2.ndim == 2 else _rotated.FLAT))
    _rotated.check_shape("boxes1", boxes1.shape)
    m, columns = boxes1.shape
    boxes2 = place.array("boxes2", boxes2, (0, columns))
    if boxes2.shape[1:] != (columns,):
        raise checks.misshaped("boxes2", f"(N, {columns}), like boxes1", boxes2.shape)
    mode, aligned, n = checks.choice("mode", mode, MODES), checks.flag("aligned", aligned), len(boxes2)
    if mode == "probiou" and columns != _rotated.FLAT:
        raise checks.misshaped("boxes1", "(N, 5) for ProbIoU", boxes1.shape)
    if aligned and m != n:
        raise checks.misshaped("boxes2", f"({m}, {columns}), like boxes1, when aligned", boxes2.shape)
    checks.at_most("the number of boxes1", m, checks.MAX_INDEX)
    checks.at_most("the number of boxes2", n, checks.MAX_INDEX)

    spoils = _probiou.spoiled if mode == "probiou" else _rotated.spoiled
    return place.coordinates(spoils, boxes1=boxes1, boxes2=boxes2), mode, aligned


def result_type(dtype: str, mode: str) -> str:
    """An area is never float16, which ends below 256 x 256."""
    return "float32" if (dtype, mode) == ("float16", "overlap") else checks.float_type("boxes1", dtype)


def statement(boxes1: Array, boxes2: Array, mode: str, aligned: bool, out: Array) -> None:
    kind = _probiou if mode == "probiou" else _rotated
    first, second = kind.fields(boxes1), kind.fields(boxes2)
    (low, high), (other_low, other_high) = kind.bounds(first), kind.bounds(second)
    out[...] = 0
    width = max(min(out.shape[1], BLOCK_PAIRS), 1)
    for rows, columns in product(blocks(out.shape[0], BLOCK_PAIRS // width), blocks(out.shape[1], width)):
        others = np.s_[:, rows, None] if aligned else np.s_[:, None, columns]
        near = (low[:, rows, None] < other_high[others]) & (other_low[others] < high[:, rows, None])
        row, column = np.nonzero(near[0] & near[1])
        row, column = row + rows.start, column + columns.start
        out[row, column] = _measure(first.take(row, axis=1), second.take(row if aligned else column, axis=1), mode)


def _measure(first: Array, second: Array, mode: str) -> Array:
    if mode == "probiou":
        return _probiou.measure(first, second)
    overlap = _rotated.intersect(first, second)
    whole = overlap.union if mode == "iou" else overlap.second if mode == "iof" else overlap.scale
    return np.asarray(overlap.shared / np.maximum(whole, np.finfo(whole.dtype).tiny))


def backward_statement(
    boxes1: Array, boxes2: Array, result: Array, incoming: Array, mode: str, *gradients: Array
) -> None:
    kind = _probiou if mode == "probiou" else _rotated
    for rows in blocks(len(boxes1), BLOCK_PAIRS):
        a, b = kind.fields(boxes1[rows]), kind.fields(boxes2[rows])
        values, slopes = result[rows, 0].astype(a.dtype), incoming[rows, 0].astype(a.dtype)
        for out, own, other in zip(gradients, (a, b), (b, a)):
            if len(out):
                out[rows] = _rotated_gradient.gradient(own, other, values, slopes, mode, is_second=own is b).T


ENTRY = Entry("aclnnGeomRotatedIou", inputs=(2, 2), scalars=(str, bool), outputs=(2,), statement=statement)
BACKWARD_ENTRY = Entry(
    "aclnnGeomRotatedIouBackward", inputs=(2, 2, 2, 2), scalars=(str,), outputs=(2, 2), statement=backward_statement
)
