"""The time model against the measurements in two samples of the vendor's asc-devkit, and the profile of it."""

import ctypes
import json
from itertools import groupby

import numpy as np
import pytest

import geomops
from geomops.sim import Launch

MEGAHERTZ = 1850
ELEMENTS = 8192 * 8192


@pytest.fixture
def estimate(build_dir, monkeypatch):
    """Runs a function of timing.asc on an Ascend910B1, and returns its one launch."""
    monkeypatch.setenv("GEOMOPS_SIM_SOC", "Ascend910B1")
    monkeypatch.delenv("GEOMOPS_SIM_CORES", raising=False)
    library = ctypes.CDLL(str(build_dir / "tests" / "sim" / "libsim_timing.so"))
    library.geomopsSimProfileStart.restype = ctypes.c_void_p
    library.geomopsSimProfileStop.restype = ctypes.c_char_p

    def run(name, *arguments):
        function = library[name]
        function.restype = ctypes.c_bool
        handle = ctypes.c_void_p(library.geomopsSimProfileStart())
        passed = function(*arguments)
        launches = json.loads(library.geomopsSimProfileStop(handle))
        assert passed
        return Launch(**launches[0])

    return run


ADJACENT = (0, 0x8000, 0x10000, 0x18000, 0x20000, 0x28000)
SKEWED = (0, 0x7F00, 0x20000, 0x10000, 0x17F00, 0x27F00)


# add_high_performance: half + half, 8192 x 8192. The last row's task time needs the L2 bypass, which is not modelled.
@pytest.mark.parametrize(
    ("cores", "tile", "stages", "addresses", "scalar", "task_us", "vector_cycles", "bottleneck"),
    [
        pytest.param(1, 4096, 1, ADJACENT, True, 1_239_689, 0, "S", id="scalar loop"),
        pytest.param(1, 4096, 1, ADJACENT, False, 6909.6, 86.0, "MTE2", id="vector"),
        pytest.param(48, 4096, 1, ADJACENT, False, 306.6, 86.1, "HBM", id="all cores"),
        pytest.param(48, 16384, 1, ADJACENT, False, 268.5, 278.5, "HBM", id="larger tile"),
        pytest.param(48, 16384, 2, ADJACENT, False, 264.0, 278.5, "HBM", id="double buffer"),
        pytest.param(48, 16256, 2, SKEWED, False, None, 149.6, "HBM", id="no bank conflict"),
    ],
)
def test_tiled_add(estimate, cores, tile, stages, addresses, scalar, task_us, vector_cycles, bottleneck):
    def run(tiles):
        return estimate("RunTiledAdd", cores, (ctypes.c_uint32 * 10)(*addresses, stages, tile, tiles, scalar))

    short, long = run(8), run(16)
    assert long.pipe_microseconds["V"] * MEGAHERTZ / 16 == pytest.approx(vector_cycles, rel=0.05)
    # The start-up is paid once, so scale only what each further tile adds.
    per_tile = (long.microseconds - short.microseconds) / 8
    scaled = long.microseconds + per_tile * (ELEMENTS / cores / tile - 16)
    print(f"estimated {scaled:.1f} us, measured {task_us}")
    assert task_us is None or scaled == pytest.approx(task_us, rel=0.3)
    assert run(64 if cores == 1 else 16).bottleneck == bottleneck


# bank_conflict_ub: 1000 float additions of 64 repeats, in ticks of 50 MHz on a core of 1.8 GHz.
@pytest.mark.parametrize(
    ("src0", "src1", "dst", "block_stride", "repeat_stride", "ticks", "tolerance"),
    [
        (0, 0x10100, 0x20000, 1, 8, 2390, 0.05),
        (0, 0x4000, 0x10000, 1, 8, 4167, 0.05),
        (0, 0x10000, 0x14100, 1, 8, 4167, 0.05),
        (0, 0x10100, 0x4000, 1, 8, 2389, 0.05),
        (0, 0x10100, 0x4020, 1, 8, 3751, 0.2),
        (0, 0x10100, 0x10100, 1, 8, 2390, 0.05),
        (0, 0x10100, 0x10100, 0, 1, 3584, 0.2),
        (0, 0x10100, 0x10100, 0, 8, 2389, 0.05),
    ],
)
def test_bank_conflicts(estimate, src0, src1, dst, block_stride, repeat_stride, ticks, tolerance):
    launch = estimate("RunRepeatedAdd", src0, src1, dst, block_stride, repeat_stride)
    cycles = launch.pipe_microseconds["V"] * MEGAHERTZ
    print(f"estimated {cycles / 1000:.0f} cycles a call, measured {ticks * 1800 / 50 / 1000:.0f}")
    assert cycles == pytest.approx(ticks * 1800 / 50, rel=tolerance)
    assert (launch.conflict_microseconds > 0) == (ticks > 2390)


def test_both_readings_of_gather_mask(estimate):
    launch = estimate("RunLongGatherMask", 1)
    assert (launch.slow_gather_microseconds - launch.microseconds) * MEGAHERTZ == pytest.approx(64 * 14 - (14 + 64 * 2))


def test_more_blocks_than_cores_run_in_waves(estimate):
    one, full, over = (max(estimate("RunLongGatherMask", blocks).core_microseconds) for blocks in (1, 48, 49))
    assert (full, over) == pytest.approx((one, 2 * one))


def test_profile_prints_and_saves_a_trace(tmp_path):
    boxes = np.tile(np.float32([0, 0, 2, 2]), (300, 1))
    with geomops.sim.profile() as outer:
        geomops.iou(boxes, boxes, backend="sim")
        with geomops.sim.profile() as inner:
            geomops.iou(boxes, boxes, backend="sim")
    assert outer.launches == 2 * inner.launches
    assert outer.microseconds == pytest.approx(2 * inner.microseconds)
    assert inner.launches[0].global_bytes >= 300 * 300 * 4
    for text in (f"{outer.microseconds:.1f} us", "Estimated", "IouPairwise", "MTE3", inner.launches[0].bottleneck):
        assert text in str(outer)

    outer.save_trace(tmp_path / "trace.json")
    events = [event for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"] if event["ph"] == "X"]
    assert any(event["name"] == "Div" and "op_kernel" in event["args"]["source"] for event in events)
    assert max(event["ts"] + event["dur"] for event in events) == pytest.approx(outer.microseconds, abs=0.002)
    # Perfetto drops slices that overlap on a track.
    for _, track in groupby(sorted(events, key=lambda event: (event["tid"], event["ts"])), lambda event: event["tid"]):
        times = [time for event in track for time in (event["ts"], round(event["ts"] + event["dur"], 3))]
        assert times == sorted(times)


def test_empty_profile_says_why():
    with geomops.sim.profile() as profile:
        geomops.iou([[0, 0, 1, 1]], [[0, 0, 1, 1]], backend="numpy")
    assert profile.microseconds == 0
    assert 'backend="sim"' in str(profile)
