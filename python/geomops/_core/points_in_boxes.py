"""Which of some turned boxes hold each point of a cloud."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from geomops._core._blocks import BLOCK_PAIRS
from geomops._core._elementary import direction, in_frame
from geomops._runtime import checks, wide
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place

Mode = Literal["first", "all"]
MODES = get_args(Mode)


def run(place: Place, points: Any, boxes: Any, mode: Any, margin: Any) -> Any:
    points, boxes = _stack(place, "points", points, 3), _stack(place, "boxes", boxes, 7)
    if points.shape[2:] != (3,):
        raise checks.misshaped("points", "(B, N, 3) (pass points[None] for one cloud)", points.shape)
    clouds, count, _ = points.shape
    if boxes.shape[2:] != (7,) or len(boxes) != clouds:
        raise checks.misshaped("boxes", f"({clouds}, T, 7) to match points", boxes.shape)
    mode, margin = checks.choice("mode", mode, MODES), checks.real("margin", margin)
    if not abs(margin) <= checks.MAX_FLOAT32:
        raise ValueError(f"margin must be finite in float32, got {margin}")
    for what, size in ("clouds", clouds), ("points", count), ("boxes", boxes.shape[1]):
        checks.at_most(f"the number of {what}", size, checks.MAX_INDEX)

    inputs = place.coordinates(partial(_spoils, margin), points=points, boxes=boxes)
    if mode == "all":
        entry, out = ALL_ENTRY, place.empty((clouds, count, boxes.shape[1]), "bool")
    else:
        entry, out = FIRST_ENTRY, place.empty((clouds, count), "int32")
    place.call(entry, inputs, (margin,), (out,))
    return out


def _stack(place: Place, name: str, value: Any, columns: int) -> Any:
    """Lists such as [[], []] have no last axis."""
    array = place.array(name, value, (0, 0, columns))
    return array.reshape(len(array), 0, columns) if array.shape[1:] == (0,) else array


def first_statement(points: Array, boxes: Array, margin: float, out: Array) -> None:
    out[...] = -1
    for cloud, first, inside in _tests(points, boxes, margin):
        new = np.flatnonzero(inside.any(axis=0) & (out[cloud] < 0))
        out[cloud, new] = first + inside[:, new].argmax(axis=0)


def all_statement(points: Array, boxes: Array, margin: float, out: Array) -> None:
    for cloud, first, inside in _tests(points, boxes, margin):
        out[cloud, :, first : first + len(inside)] = inside.T


def _tests(points: Array, boxes: Array, margin: float) -> Iterator[tuple[int, int, Array]]:
    """A cloud, a box, and for it and the next few a row of flags, one for each point."""
    real = wide.working_type(points)
    step = max(BLOCK_PAIRS // max(points.shape[1], 1), 1)
    for cloud in range(len(points)):
        x, y, z = np.ascontiguousarray(points[cloud].T, real)
        *center, dx, dy, dz, heading = boxes[cloud].T.astype(real)
        reach = dx / 2 + real(margin), dy / 2 + real(margin), dz / 2 + heading * 0  # NaN unless the heading is finite
        fields = np.stack([*center, *reach, *direction(heading)])[:, :, None]
        for first in range(0, boxes.shape[1], step):
            cx, cy, cz, reach_x, reach_y, reach_z, cosine, sine = fields[:, first : first + step]
            along, across = in_frame(x - cx, y - cy, cosine, sine)
            yield cloud, first, (np.abs(along) < reach_x) & (np.abs(across) < reach_y) & (np.abs(z - cz) <= reach_z)


def _spoils(margin: float, points: Array, boxes: Array) -> bool:
    """Whether rounding moves any box, or the points around it, too far beside its shortest side, margins included."""
    columns = np.ascontiguousarray(boxes.reshape(-1, 7).T)
    margins = np.array([[2], [2], [0]]) * margin
    moves, sides = np.fmax(wide.rounding(columns), 0), np.fmax(columns[3:6] + margins, 0)
    reach = np.abs(columns[:3]).max(axis=0) + sides.sum(axis=0)
    around = np.minimum(np.fmax.reduce(wide.rounding(points), axis=None, initial=0), reach * 2.0**-24)
    swing = wide.angle_error(columns[6]) * sides[:2].max(axis=0) / 2
    shift = np.maximum(moves[:3].max(axis=0), around) + np.fmax(swing, 0)
    shortest = np.where(sides > 0, sides, np.inf).min(axis=0)
    return bool(
        (shift > wide.TOLERANCE * shortest).any() or ((moves[3:6] > wide.TOLERANCE * sides) & (sides > 0)).any()
    )


FIRST_ENTRY = Entry("aclnnGeomPointsInBoxes", inputs=(3, 3), scalars=(float,), outputs=(2,), statement=first_statement)
ALL_ENTRY = Entry("aclnnGeomPointsInBoxesAll", inputs=(3, 3), scalars=(float,), outputs=(3,), statement=all_statement)
