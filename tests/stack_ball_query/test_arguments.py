"""Ball query: bad arguments get the same error on every back end, and good ones are taken in any usual form."""

import numpy as np
import pytest

import geomops
from support.common import (
    assert_refused,
    each_refusal,
    zeros,
)

pytestmark = pytest.mark.usefixtures("backend")
GOOD = {
    "xyz": np.zeros((3, 5), np.float32),
    "center_xyz": np.zeros((2, 3), np.float32),
    "xyz_batch_cnt": np.int32([3, 2]),
    "center_xyz_batch_cnt": np.int32([1, 1]),
    "max_radius": 1.0,
    "sample_num": 4,
}


@each_refusal(
    ({"xyz": zeros(5, 3)}, ValueError, "pass xyz.T"),
    ({"xyz": zeros(3, 2**31)}, ValueError, "at most 2147483647"),
    ({"center_xyz": zeros(3, 2)}, ValueError, "(M, 3), got (3, 2)"),
    ({"xyz_batch_cnt": np.int32(5)}, ValueError, "(B,), got ()"),
    ({"xyz_batch_cnt": np.int32([5])}, ValueError, "(1,)"),
    ({"xyz_batch_cnt": [3.0, 2.0]}, TypeError, "got float64"),
    ({"xyz_batch_cnt": [3, 3]}, ValueError, "sum to 5, got 6"),
    ({"xyz_batch_cnt": [6, -1]}, ValueError, "negative, got -1"),
    ({"xyz_batch_cnt": [2**32 + 3, 2]}, ValueError, "sum to 5"),
    ({"center_xyz_batch_cnt": [1, 0]}, ValueError, "sum to 2, got 1"),
    ({"max_radius": 0}, ValueError, "above 0, got 0"),
    ({"max_radius": np.nan}, ValueError, "got nan"),
    ({"max_radius": None}, TypeError, "got None"),
    ({"min_radius": -0.5}, ValueError, "at least 0 and below max_radius, got -0.5 and 1"),
    ({"min_radius": 1}, ValueError, "got 1.0 and 1"),
    ({"min_radius": np.nan}, ValueError, "got nan"),
    ({"min_radius": None}, TypeError, "got None"),
    ({"sample_num": 0}, ValueError, "at least 1, got 0"),
    ({"sample_num": 2.5}, TypeError, "integer, got 2.5"),
    ({"sample_num": 2**31}, ValueError, "at most 2147483647"),
    ({"sample_num": 2**64 + 4}, ValueError, "at most 2147483647"),
)
def test_bad_argument(refusal):
    assert_refused(refusal, geomops.stack_ball_query, **GOOD)


@pytest.mark.parametrize("dtype", [np.int16, np.uint8, np.int64])
def test_counts_of_any_integer_types(dtype):
    arguments = {**GOOD, "xyz_batch_cnt": np.array([3, 2], dtype)}
    assert geomops.stack_ball_query(**arguments).tolist() == [[0, 1, 2, 0], [0, 1, 0, 0]]
