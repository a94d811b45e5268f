"""What the operators on voxels share. A cell is a row of four integers: cloud, z, y, x."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from geomops._runtime import checks
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place

MOST_ROWS = 2**24
LONGEST_SIDE = 2**20
LARGEST_NUMBER = 2**30 - 1


def take_cells(place: Place, cells: Any) -> Any:
    cells = place.array("cells", cells, (0, 4))
    if cells.shape[1:] != (4,):
        raise checks.misshaped("cells", "(N, 4), with rows of cloud, z, y, x", cells.shape)
    checks.at_most("the number of cells", len(cells), MOST_ROWS)
    if len(cells):
        checks.index_type("cells", place.type_name(cells))
    if isinstance(cells, np.ndarray) and cells.size:
        checks.at_most("each number in cells", int(cells.max()), LARGEST_NUMBER)
    return place.labels(cells)


def call(
    place: Place,
    entry: Entry,
    inputs: Sequence[Any],
    scalars: Sequence[Any],
    results: Sequence[Any],
    padded: bool,
    whole: int = -1,
) -> tuple[list[Any], Any]:
    """As `Place.call_counted`; but if `padded`, nothing is cut and the count is an array."""
    if not padded:
        return place.call_counted(entry, inputs, (*scalars, False), results, whole)
    count = place.empty((1,), "int64")
    place.call(entry, inputs, (*scalars, True), (*results, count))
    return list(results), count


def sequence(name: str, values: Any, length: int) -> list[Any]:
    values = values.tolist() if hasattr(values, "tolist") else values
    if not isinstance(values, Sequence) or isinstance(values, str) or len(values) != length:
        raise ValueError(f"{name} must have {length} numbers, got {values!r}")
    return list(values)


def runs(cells: Array) -> tuple[Array, Array]:
    """The rows in the order of their cells, equal ones as given, and whether each is the first of its cell."""
    order = np.lexsort(cells.T[::-1])
    ranked = cells[order]
    return order, np.append(np.ones(min(len(cells), 1), bool), (ranked[1:] != ranked[:-1]).any(axis=1))


def fill(out: Array, rows: Array, padding: int) -> None:
    out[: len(rows)], out[len(rows) :] = rows[: len(out)], padding
