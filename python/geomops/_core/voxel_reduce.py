"""The sum, mean or maximum of the rows that share a cell."""

from __future__ import annotations

from typing import Any

import numpy as np

from geomops._core import _voxels
from geomops._core._features import computable, result_type
from geomops._runtime import checks, wide
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place

REDUCTIONS = "mean", "sum", "max"


def run(place: Place, features: Any, cells: Any, reduce: Any, padded: Any = False, traced: bool = False) -> Any:
    """If `traced`, two results follow the inverse, for the gradient: each voxel's number of rows, and the row of each
    maximum, which has no columns for the other reductions."""
    features, cells = place.array("features", features, (0, 0)), _voxels.take_cells(place, cells)
    rows = len(cells)
    if features.ndim != 2 or len(features) != rows:
        raise checks.misshaped("features", f"({rows}, C) to match cells", features.shape)
    channels = features.shape[1]
    checks.at_most("the number of channels", channels, _voxels.MOST_ROWS)
    reduce, padded = checks.choice("reduce", reduce, REDUCTIONS), checks.flag("padded", padded)
    given, features = result_type(place, "features", features), computable(place, "features", features)

    shapes = (rows, 4), (rows,), (rows,), (rows, channels if traced and reduce == "max" else 0)
    results = place.empty(features.shape, place.type_name(features)), *(place.empty(each, "int32") for each in shapes)
    (reduced, distinct, inverse, sizes, sources), count = _voxels.call(
        place, ENTRY, (features, cells), (reduce,), results, padded, whole=2
    )
    reduced = reduced if place.type_name(reduced) == given else reduced.astype(given)
    return reduced, distinct, inverse, *((sizes, sources) if traced else ()), *((count,) if padded else ())


def statement(features: Array, cells: Array, reduce: str, padded: bool, *results: Array) -> None:
    reduced, distinct, inverse, sizes, sources, count = results
    rows = np.flatnonzero((cells >= 0).all(axis=1))
    order, is_first = _voxels.runs(cells[rows])
    rows, voxels, starts = rows[order], np.cumsum(is_first) - 1, np.flatnonzero(is_first)
    lengths = np.diff(starts, append=len(rows))
    values = features[rows].astype(wide.working_type(features))

    totals, best = values[starts], np.repeat(rows[starts, None], values.shape[1], axis=1)
    longer = np.arange(len(starts))
    for step in range(1, lengths.max(initial=0)):  # one row after another, which fixes how a sum rounds
        longer = longer[lengths[longer] > step]
        at = starts[longer] + step
        if reduce == "max":
            best[longer] = np.where(values[at] <= totals[longer], best[longer], rows[at, None])
        totals[longer] = (np.maximum if reduce == "max" else np.add)(totals[longer], values[at])

    inverse[:] = -1
    inverse[rows], count[0] = voxels, len(starts)
    _voxels.fill(reduced, totals / lengths[:, None].astype(totals.dtype) if reduce == "mean" else totals, 0)
    _voxels.fill(distinct, cells[rows[starts]], -1)
    _voxels.fill(sizes, lengths, 0)
    _voxels.fill(sources, best[:, : sources.shape[1]], -1)


ENTRY = Entry(
    "aclnnGeomVoxelReduce", inputs=(2, 2), scalars=(str, bool), outputs=(2, 2, 1, 1, 2, 1), statement=statement
)
