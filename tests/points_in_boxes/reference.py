"""Where expected answers come from: shapely, in float64."""

import numpy as np
import shapely

import geomops
from support.common import assert_same, remembered


@remembered
def holds(points, boxes, margin=0.0, slack=0.0):
    """(B, N, T), for finite boxes with every face moved outwards by `slack`."""
    points, boxes = points.astype(np.float64), boxes.astype(np.float64)
    inside = np.zeros((*points.shape[:2], boxes.shape[1]), bool)
    for cloud, box in np.ndindex(boxes.shape[:2]):
        *center, dx, dy, dz, heading = boxes[cloud, box]
        half_x, half_y = dx / 2 + margin + slack, dy / 2 + margin + slack
        if min(half_x, half_y) > 0:
            corners = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
            corners = (corners.real * half_x + corners.imag * half_y * 1j) * np.exp(heading * 1j)
            x, y, z = (points[cloud] - center).T
            outline = shapely.polygons(np.column_stack([corners.real, corners.imag]))
            inside[cloud, :, box] = shapely.contains_xy(outline, x, y) & (np.abs(z) <= dz / 2 + slack)
    return inside


def first_of(inside):
    return np.where(inside.any(axis=2), inside.argmax(axis=2) if inside.size else 0, -1).astype(np.int32)


def assert_both_modes(points, boxes, expected, margin=0.0):
    __tracebackhide__ = True
    assert_same(geomops.points_in_boxes(points, boxes, "all", margin), expected)
    assert_same(geomops.points_in_boxes(points, boxes, "first", margin), first_of(expected))


def check(points, boxes, margin=0.0):
    """The answer is shapely's for every point that is not within rounding of a face, and the statement's for all."""
    __tracebackhide__ = True
    expected = geomops.points_in_boxes(points, boxes, "all", margin, backend="numpy")
    slack = 2.0**-21 * (float(boxes[..., 3:6].astype(np.float64).max(initial=0)) + abs(margin))
    assert (holds(points, boxes, margin, -slack) <= expected).all()
    assert (expected <= holds(points, boxes, margin, slack)).all()
    assert_both_modes(points, boxes, expected, margin)
    return expected
