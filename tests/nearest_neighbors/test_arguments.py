"""The search for nearest neighbours: bad arguments get the same error on every back end."""

import pytest

import geomops
from support.common import assert_refused, each_refusal, zeros

pytestmark = pytest.mark.usefixtures("backend")


@each_refusal(
    ({"xyz": zeros(3, 5)}, ValueError, "(N, 3) or (B, N, 3), got (3, 5)"),
    ({"center_xyz": zeros(1, 2, 3)}, ValueError, "(M, 3), like xyz, got (1, 2, 3)"),
    ({"center_xyz": zeros(3, 2, 3), "xyz": zeros(2, 5, 3)}, ValueError, "(2, M, 3), like xyz, got (3, 2, 3)"),
    ({"center_xyz": zeros(2**31, 3)}, ValueError, "at most 2000000000"),
    ({"xyz_batch_cnt": [5]}, ValueError, "together"),
    ({"center_xyz_batch_cnt": [2]}, ValueError, "together"),
    ({"center_xyz_batch_cnt": [1, 1], "xyz_batch_cnt": [5]}, ValueError, "(1,), like xyz_batch_cnt"),
    ({"center_xyz_batch_cnt": [1], "xyz_batch_cnt": [5]}, ValueError, "sum to 2, got 1"),
    ({"k": 0}, ValueError, "from 1 to 256, got 0"),
    ({"k": 257}, ValueError, "from 1 to 256, got 257"),
    ({"k": 2.5}, TypeError, "integer, got 2.5"),
    ({"squared": 2}, ValueError, "0 or 1, got 2"),
)
def test_bad_argument(refusal):
    assert_refused(refusal, geomops.nearest_neighbors, xyz=zeros(5, 3), center_xyz=zeros(2, 3), k=2)
