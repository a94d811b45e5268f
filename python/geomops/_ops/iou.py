"""Intersection over union."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, Literal, get_args, overload

from numpy.typing import ArrayLike

from geomops._ops import _boxes
from geomops._runtime import checks
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array, any_tensor
from geomops._runtime.backends import Backend, host_place
from geomops._runtime.place import Place

if TYPE_CHECKING:
    from torch import Tensor

Mode = Literal["iou", "iof"]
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
        eps: added to the sides of both boxes and of their intersection; 1 counts inclusive pixels.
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
    bboxes, gtboxes = place.array("bboxes", bboxes, (0, 4)), place.array("gtboxes", gtboxes, (0, 4))
    if bboxes.shape[1:] != (4,):
        raise checks.misshaped("bboxes", "(m, 4)", bboxes.shape)
    if gtboxes.shape[1:] != (4,):
        raise checks.misshaped("gtboxes", "(n, 4)", gtboxes.shape)
    mode, eps, aligned = checks.choice("mode", mode, MODES), checks.real("eps", eps), checks.flag("aligned", aligned)
    if not 0 <= eps <= checks.MAX_FLOAT32:
        raise ValueError(f"eps must be finite and at least 0, got {eps}")
    m, n = len(bboxes), len(gtboxes)
    if aligned and m != n:
        raise checks.misshaped("gtboxes", f"({m}, 4), like bboxes, when aligned", gtboxes.shape)
    checks.at_most("the number of bboxes", m, checks.MAX_INDEX)
    checks.at_most("the number of gtboxes", n, checks.MAX_INDEX)

    def spoils(first: Array, second: Array) -> bool:
        return _boxes.spoiled(partial(_overlap, mode, eps), first.T, second.T, eps, aligned)

    inputs = place.coordinates(spoils, bboxes=bboxes, gtboxes=gtboxes)
    shape, dtype = (m, 1 if aligned else n), checks.float_type("bboxes", place.type_name(inputs[0]))
    result = place.empty(shape, dtype) if out is None else place.destination(out, shape, dtype, inputs)
    place.call(ENTRY, inputs, (mode, eps, aligned), (result,))
    if out is None or out is result:
        return result
    out[...] = result
    return out


def statement(bboxes: Array, gtboxes: Array, mode: str, eps: float, aligned: bool, out: Array) -> None:
    boxes, truths = _boxes.planes(bboxes), _boxes.planes(gtboxes)
    width = max(min(out.shape[1], BLOCK_PAIRS), 1)
    for rows in _blocks(out.shape[0], BLOCK_PAIRS // width):
        for columns in _blocks(out.shape[1], width):
            others = truths[:, rows, None] if aligned else truths[:, None, columns]
            out[rows, columns] = _overlap(mode, eps, boxes[:, rows, None], others)


def _overlap(mode: str, eps: float, box: Array, truth: Array) -> Array:
    eps = abs(eps)  # -0 counts as 0
    if mode == "iof":
        share: Array = _boxes.intersection(box, truth, eps) / _boxes.area(truth, eps)
        return share
    return _boxes.over_union(box, truth, eps)


def _blocks(size: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, size, step)]


ENTRY = Entry("aclnnIou", inputs=(2, 2), scalars=(str, float, bool), outputs=(2,), statement=statement)
