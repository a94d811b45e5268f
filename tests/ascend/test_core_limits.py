"""No launch takes more cores than its device is limited to. tests/torch_npu has the limit of a stream."""

from contextlib import contextmanager
from ctypes import c_int32, c_uint32

import pytest

import geomops
from geomops._runtime import backends
from support.common import A, assert_same
from support.sampling import each_sample

CUBE, VECTOR = 0, 1


@contextmanager
def limited(kind, cores):
    runtime = backends.runtime("sim")
    runtime.checked("aclrtSetDeviceResLimit", c_int32, c_int32, c_uint32)(0, kind, cores)
    try:
        yield
    finally:
        runtime.checked("aclrtResetDeviceResLimit", c_int32)(0)


@each_sample()
@pytest.mark.parametrize("cores", [1, 3])
def test_every_launch_keeps_to_the_limit(make, cores):
    with limited(VECTOR, cores), geomops.sim.profile() as profile:
        assert_same(make(300)(backend="sim"), make(300)(backend="numpy"))
    assert 1 <= max(len(launch.core_microseconds) for launch in profile.launches) <= cores


@pytest.mark.parametrize(("chip", "used", "unused"), [("Ascend910B2", VECTOR, CUBE), ("Ascend310P3", CUBE, VECTOR)])
def test_the_limit_is_that_of_the_cores_that_run_the_kernels(monkeypatch, chip, used, unused):
    monkeypatch.setenv("GEOMOPS_SIM_SOC", chip)
    with limited(unused, 0):
        assert geomops.iou([A], [A], backend="sim") == 1
    with limited(used, 0), pytest.raises(RuntimeError, match="limited to 0"):
        geomops.iou([A], [A], backend="sim")
