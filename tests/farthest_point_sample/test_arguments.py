"""Farthest point sampling: bad arguments get the same error on every back end."""

import numpy as np
import pytest

import geomops
from support.common import assert_refused, each_refusal, zeros

pytestmark = pytest.mark.usefixtures("backend")


@each_refusal(
    ({"xyz": zeros(3, 5)}, ValueError, "(N, 3) or (B, N, 3), got (3, 5)"),
    ({"xyz": zeros(3)}, ValueError, "got (3,)"),
    ({"xyz": zeros(1, 1, 5, 3)}, ValueError, "got (1, 1, 5, 3)"),
    ({"xyz": zeros(3, 2**30, 3)}, ValueError, "at most 2000000000"),
    ({"xyz": zeros(2**28 + 1, 1, 3)}, ValueError, "at most 268435456"),
    ({"xyz": zeros(5, 3, dtype=complex)}, TypeError, "real numbers"),
    ({"xyz": zeros(1, 5, 3), "xyz_batch_cnt": [5]}, ValueError, "(N, 3) when xyz_batch_cnt is given"),
    ({"xyz_batch_cnt": np.int32(5)}, ValueError, "(B,), got ()"),
    ({"xyz_batch_cnt": [3.0, 2.0]}, TypeError, "got float64"),
    ({"xyz_batch_cnt": [3, 3]}, ValueError, "sum to 5, got 6"),
    ({"xyz_batch_cnt": [6, -1]}, ValueError, "negative, got -1"),
    ({"sample_num": -1}, ValueError, "negative, got -1"),
    ({"sample_num": 2.5}, TypeError, "integer, got 2.5"),
    ({"sample_num": 2**31}, ValueError, "at most 2147483647"),
)
def test_bad_argument(refusal):
    assert_refused(refusal, geomops.farthest_point_sample, xyz=zeros(5, 3), sample_num=2)
