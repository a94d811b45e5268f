"""Intersection over union, and the measures that are built on it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, get_args, overload

from numpy.typing import ArrayLike

from geomops._ops import _boxes, _penalized_iou
from geomops._ops._penalized_iou import Formula, formula_of
from geomops._runtime import checks
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array, any_tensor
from geomops._runtime.backends import Backend, host_place
from geomops._runtime.place import Place

if TYPE_CHECKING:
    from torch import Tensor

Mode = Literal["iou", "iof", "giou", "diou", "ciou"]
MODES = get_args(Mode)
BLOCK_PAIRS = 1 << 15  # pairs worked on at a time, which bounds the temporaries and keeps them in cache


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
        gtboxes: (n, 4), of the same type.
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
    return run(host_place(backend), bboxes, gtboxes, mode, eps, aligned, out)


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


def blocks(size: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, size, step)]


ENTRY, PENALIZED_ENTRY = (
    Entry(name, inputs=(2, 2), scalars=(str, float, bool), outputs=(2,), statement=statement)
    for name in ("aclnnIou", "aclnnGeomIou")
)
