"""Intersection over union, and the measures that are built on it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, get_args

from geomops._core import _boxes, _penalized_iou
from geomops._core._blocks import BLOCK_PAIRS, blocks
from geomops._core._penalized_iou import Formula, formula_of
from geomops._runtime import checks
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place

Mode = Literal["iou", "iof", "giou", "diou", "ciou"]
MODES = get_args(Mode)


def run(place: Place, bboxes: Any, gtboxes: Any, mode: Any, eps: Any, aligned: Any, out: Any = None) -> Any:
    return run_entry(place, bboxes, gtboxes, mode, entry_eps(mode, eps), aligned, out)


def entry_eps(mode: Any, eps: Any) -> Any:
    """The C entries' `eps` for the public function's. For torchvision's modes, theirs is torchvision's."""
    if not (isinstance(mode, str) and mode in _penalized_iou.MODES):
        return eps
    if checks.real("eps", eps) != 0:
        raise ValueError(f"eps must be 0 for mode {mode!r}, got {eps}")
    return _penalized_iou.DEFAULT_EPS


def run_entry(place: Place, bboxes: Any, gtboxes: Any, mode: Any, eps: Any, aligned: Any, out: Any = None) -> Any:
    mode, eps, aligned = checks.choice("mode", mode, MODES), checked_eps(eps), checks.flag("aligned", aligned)
    inputs, dtype = coordinates(place, bboxes, gtboxes, formula_of(mode, eps, False), aligned)
    shape = len(inputs[0]), 1 if aligned else len(inputs[1])
    result = place.empty(shape, dtype) if out is None else place.destination(out, shape, dtype, inputs)
    place.call(PENALIZED_ENTRY if mode in _penalized_iou.MODES else ENTRY, inputs, (mode, eps, aligned), (result,))
    if out is None or out is result:
        return result
    out[...] = result
    return out


def checked_eps(value: Any) -> float:
    eps = checks.real("eps", value)
    if not 0 <= eps <= checks.MAX_FLOAT32:
        raise ValueError(f"eps must be finite and at least 0, got {eps}")
    return eps


def coordinates(place: Place, bboxes: Any, gtboxes: Any, formula: Formula, aligned: bool) -> tuple[Sequence[Any], str]:
    """The two sets, checked and converted, and the type of results."""
    bboxes, gtboxes = place.array("bboxes", bboxes, (0, 4)), place.array("gtboxes", gtboxes, (0, 4))
    if bboxes.shape[1:] != (4,):
        raise checks.misshaped("bboxes", "(m, 4)", bboxes.shape)
    if gtboxes.shape[1:] != (4,):
        raise checks.misshaped("gtboxes", "(n, 4)", gtboxes.shape)
    m, n = len(bboxes), len(gtboxes)
    if aligned and m != n:
        raise checks.misshaped("gtboxes", f"({m}, 4), like bboxes, when aligned", gtboxes.shape)
    checks.at_most("the number of bboxes", m, checks.MAX_INDEX)
    checks.at_most("the number of gtboxes", n, checks.MAX_INDEX)

    def spoils(first: Array, second: Array) -> bool:
        return _boxes.spoiled(partial(_overlap, formula), first.T, second.T, formula.margin, aligned)

    inputs = place.coordinates(spoils, bboxes=bboxes, gtboxes=gtboxes)
    return inputs, checks.float_type("bboxes", place.type_name(inputs[0]))


def statement(bboxes: Array, gtboxes: Array, mode: str, eps: float, aligned: bool, out: Array) -> None:
    fill(formula_of(mode, eps, loss=False), bboxes, gtboxes, aligned, out)


def fill(formula: Formula, bboxes: Array, gtboxes: Array, aligned: bool, out: Array) -> None:
    boxes, truths = _boxes.planes(bboxes), _boxes.planes(gtboxes)
    width = max(min(out.shape[1], BLOCK_PAIRS), 1)
    for rows in blocks(out.shape[0], BLOCK_PAIRS // width):
        for columns in blocks(out.shape[1], width):
            others = truths[:, rows, None] if aligned else truths[:, None, columns]
            out[rows, columns] = _overlap(formula, boxes[:, rows, None], others)


def _overlap(formula: Formula, box: Array, truth: Array) -> Array:
    if formula.mode == "iou":
        return _boxes.over_union(box, truth, formula.margin)
    if formula.mode == "iof":
        share: Array = _boxes.intersection(box, truth, formula.margin) / _boxes.area(truth, formula.margin)
        return share
    return _penalized_iou.measure(formula, box, truth)


ENTRY, PENALIZED_ENTRY = (
    Entry(name, inputs=(2, 2), scalars=(str, float, bool), outputs=(2,), statement=statement)
    for name in ("aclnnIou", "aclnnGeomIou")
)
