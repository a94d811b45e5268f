"""The box losses, and the gradients of aligned overlaps. They are public only through torch."""

from __future__ import annotations

from functools import partial
from typing import Any

from geomops._core import _boxes, _penalized_iou, iou
from geomops._core._blocks import BLOCK_PAIRS, blocks
from geomops._runtime import checks
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place


def run(place: Place, bboxes: Any, gtboxes: Any, mode: Any, eps: Any, out: Any = None) -> Any:
    """(m, 4) and (m, 4) give the (m, 1) losses, with torchvision's `eps`. `out` must be new memory."""
    mode = checks.choice("mode", mode, _penalized_iou.LOSS_MODES)
    formula = _penalized_iou.formula_of(mode, iou.checked_eps(eps), True)
    inputs, dtype = iou.coordinates(place, bboxes, gtboxes, formula, aligned=True)
    loss = place.empty((len(inputs[0]), 1), dtype) if out is None else out
    place.call(ENTRY, inputs, (mode, eps), (loss,))
    return loss


def run_backward(
    place: Place, incoming: Any, bboxes: Any, gtboxes: Any, mode: Any, eps: Any, loss: bool, first: bool, second: bool
) -> tuple[Any, Any]:
    """The (m, 4) gradient of each set, or no rows if it is not wanted. `incoming` is (m, 1), of the boxes' type."""
    modes = _penalized_iou.LOSS_MODES if loss else ("iou", *_penalized_iou.MODES)
    formula = _penalized_iou.formula_of(checks.choice("mode", mode, modes), iou.checked_eps(eps), loss)
    sets, dtype = iou.coordinates(place, bboxes, gtboxes, formula, aligned=True)
    incoming, pairs = place.array("gradient", incoming), len(sets[0])
    if incoming.shape != (pairs, 1):
        raise checks.misshaped("gradient", f"({pairs}, 1)", incoming.shape)
    gradients = place.empty((pairs * first, 4), dtype), place.empty((pairs * second, 4), dtype)
    entry = LOSS_BACKWARD_ENTRY if loss else BACKWARD_ENTRY
    place.call(entry, (*sets, place.floats("gradient", incoming)), (mode, eps), gradients)
    return gradients


def statement(bboxes: Array, gtboxes: Array, mode: str, eps: float, loss: Array) -> None:
    iou.fill(_penalized_iou.formula_of(mode, eps, loss=True), bboxes, gtboxes, True, loss)


def backward_statement(
    loss: bool, bboxes: Array, gtboxes: Array, incoming: Array, mode: str, eps: float, *gradients: Array
) -> None:
    formula = _penalized_iou.formula_of(mode, eps, loss)
    for rows in blocks(len(bboxes), BLOCK_PAIRS):
        a, b = _boxes.planes(bboxes[rows]), _boxes.planes(gtboxes[rows])
        slopes = _penalized_iou.differentiate(formula, a, b, incoming[rows, 0].astype(a.dtype))
        for out, own, other, sign in zip(gradients, (a, b), (b, a), (1, -1)):
            if len(out):
                out[rows] = _penalized_iou.gradient(formula, own, other, slopes, sign).T


ENTRY = Entry("aclnnGeomIouLoss", inputs=(2, 2), scalars=(str, float), outputs=(2,), statement=statement)
BACKWARD_ENTRY, LOSS_BACKWARD_ENTRY = (
    Entry(name, inputs=(2, 2, 2), scalars=(str, float), outputs=(2, 2), statement=partial(backward_statement, loss))
    for name, loss in (("aclnnGeomIouBackward", False), ("aclnnGeomIouLossBackward", True))
)
