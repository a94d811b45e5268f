"""Points in boxes: bad arguments get the same error on every back end."""

import numpy as np
import pytest

import geomops
from support.common import assert_refused, each_refusal, zeros

pytestmark = pytest.mark.usefixtures("backend")


@each_refusal(
    ({"points": zeros(5, 3)}, ValueError, "pass points[None]"),
    ({"points": zeros(2, 5, 4)}, ValueError, "got (2, 5, 4)"),
    ({"points": zeros(2, 2**31, 3)}, ValueError, "at most 2147483647"),
    ({"points": zeros(2, 5, 3, dtype=complex)}, TypeError, "complex"),
    ({"boxes": zeros(4, 7)}, ValueError, "(2, T, 7) to match points, got (4, 7)"),
    ({"boxes": zeros(1, 4, 7)}, ValueError, "got (1, 4, 7)"),
    ({"boxes": zeros(2, 4, 8)}, ValueError, "got (2, 4, 8)"),
    ({"boxes": zeros(2, 2**31, 7)}, ValueError, "at most 2147483647"),
    ({"mode": "part"}, ValueError, "'first' or 'all', got 'part'"),
    ({"margin": np.nan}, ValueError, "finite in float32, got nan"),
    ({"margin": -1e39}, ValueError, "got -1e+39"),
    ({"margin": None}, TypeError, "got None"),
)
def test_bad_argument(refusal):
    assert_refused(refusal, geomops.points_in_boxes, points=zeros(2, 5, 3), boxes=zeros(2, 4, 7))


def test_lists_without_points_or_boxes():
    assert geomops.points_in_boxes([[[0, 0, 0]]], [[]]).tolist() == [[-1]]
    assert geomops.points_in_boxes([[], []], zeros(2, 4, 7), "all").shape == (2, 0, 4)
    assert geomops.points_in_boxes([], []).shape == (0, 0)
