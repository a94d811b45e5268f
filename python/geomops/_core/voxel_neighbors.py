"""The table of a sparse convolution: for each output cell, the input row under each position of the kernel."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from geomops._core import _voxels
from geomops._runtime import checks
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place

MOST_POSITIONS = 4096
_LEAST = {"shape": 1, "kernel_size": 1, "stride": 1, "padding": 0, "dilation": 1}


def run(place: Place, cells: Any, *arguments: Any, padded: Any = False) -> Any:
    """The arguments are three numbers for each name in `_LEAST`, then `submanifold` and `max_output`."""
    *triples, submanifold, max_output = arguments
    cells, submanifold = _voxels.take_cells(place, cells), checks.flag("submanifold", submanifold)
    shape, kernel, stride, padding, dilation = (_triple(*each) for each in zip(_LEAST, triples))
    checks.at_most("the product of kernel_size", math.prod(kernel), MOST_POSITIONS)
    spans = [(size - 1) * step + 1 for size, step in zip(kernel, dilation)]
    checks.at_most("the dilated kernel's size", max(spans), _voxels.LONGEST_SIDE)
    if not submanifold:
        sides = output_shape(shape, kernel, stride, padding, dilation)
        if not all(1 <= side <= _voxels.LONGEST_SIDE for side in sides):
            raise ValueError(
                f"shape, kernel_size and the other sizes must give 1 to {_voxels.LONGEST_SIDE} outputs "
                f"along each axis, got {sides}"
            )
    rows = len(cells) * (1 if submanifold else reach(kernel, stride, dilation))
    checks.at_most("the number of cells times the outputs that one can reach", rows, _voxels.MOST_ROWS)
    if max_output is not None:
        rows = min(rows, checks.integer("max_output", max_output))
        if rows < 0:
            raise ValueError(f"max_output must be at least 0, or None for no limit, got {rows}")
    padded = checks.flag("padded", padded)
    if isinstance(cells, np.ndarray):
        _refuse_outside(cells, shape)

    results = place.empty((rows, 4), "int32"), place.empty((rows, math.prod(kernel)), "int32")
    scalars = *shape, *kernel, *stride, *padding, *dilation, submanifold
    # A submanifold's count is known, so it need not be waited for.
    (outputs, table), count = _voxels.call(place, ENTRY, (cells,), scalars, results, padded or submanifold)
    if padded:
        return outputs, table, count
    found = len(cells) if submanifold else count
    if found > rows:
        raise ValueError(f"max_output is {rows}, but there are {found} output cells; raise it, or pass padded=True")
    return outputs, table


def output_shape(*triples: Sequence[int]) -> tuple[int, ...]:
    return tuple((side + 2 * pad - (size - 1) * gap - 1) // step + 1 for side, size, step, pad, gap in zip(*triples))


def reach(kernel: Sequence[int], stride: Sequence[int], dilation: Sequence[int]) -> int:
    """The most outputs that read one input."""
    return math.prod(
        -(-size * math.gcd(step, gap) // max(step, 1)) for size, step, gap in zip(kernel, stride, dilation)
    )


def _triple(name: str, values: Sequence[Any]) -> tuple[int, ...]:
    numbers = tuple(checks.integer(name, each) for each in values)
    if len(numbers) != 3 or not all(_LEAST[name] <= each <= _voxels.LONGEST_SIDE for each in numbers):
        raise ValueError(f"{name} must be 3 numbers from {_LEAST[name]} to {_voxels.LONGEST_SIDE}, got {numbers}")
    return numbers


def _refuse_outside(cells: Array, shape: Sequence[int]) -> None:
    if any(column.max(initial=0) >= side for column, side in zip(cells.T[1:], shape)):
        outside = cells[(cells[:, 1:] >= shape).any(axis=1) & (cells >= 0).all(axis=1)]
        if len(outside):
            raise ValueError(f"cells (cloud, z, y, x) must lie within shape {shape}, got {outside[0].tolist()}")


def statement(cells: Array, *arguments: Any) -> None:
    shape, kernel, stride, padding, dilation = np.reshape(arguments[:15], (5, 3))
    submanifold, _, outputs, table, count = arguments[15:]
    cells = cells.astype(np.int64)
    rows = np.flatnonzero((cells >= 0).all(axis=1) & (cells[:, 1:] < shape).all(axis=1))
    if submanifold:
        stride, padding = np.ones(3, int), kernel // 2 * dilation
    shifts = [(0, *(position * dilation - padding)) for position in itertools.product(*map(range, kernel))]
    inputs, steps = cells[rows], np.array([1, *stride])

    if submanifold:
        found = np.full(cells.shape, -1)
        found[rows] = inputs
    else:
        sides = output_shape(shape, kernel, stride, padding, dilation)
        reached = np.vstack([(inputs - each)[((inputs - each) % steps == 0).all(axis=1)] for each in shifts]) // steps
        reached = reached[(reached >= 0).all(axis=1) & (reached[:, 1:] < sides).all(axis=1)]
        order, is_first = _voxels.runs(reached)
        found = reached[order[is_first]]
    count[0] = len(found)
    _voxels.fill(outputs, found, -1)

    table[:] = -1
    live = np.flatnonzero(outputs[:, 0] >= 0)
    order = _voxels.runs(inputs)[0]
    known = _words(inputs[order])
    for column, shift in zip(table.T, shifts):
        wanted = _words(found[live] * steps + shift)
        at = np.searchsorted(known, wanted).clip(max=len(known) - 1)
        column[live] = np.where(known[at] == wanted, rows[order[at]], -1)


def _words(cells: Array) -> Array:
    """Strings of bytes that sort as the cells do."""
    return np.ascontiguousarray(cells, ">i4").view("S16")[:, 0]


ENTRY = Entry(
    "aclnnGeomVoxelNeighbors", inputs=(2,), scalars=(*[int] * 15, bool, bool), outputs=(2, 2, 1), statement=statement
)
