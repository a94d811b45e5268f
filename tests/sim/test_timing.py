"""The time model against the measurements in four samples of the vendor's asc-devkit, its rules, and its profile.

A measurement that set a constant or a rule shows only that the fit still holds: those tests are named `calibration`.
Those named `check` set none. `pytest -s` prints the tables of docs/estimates.md, which say what each one set.
"""

import ctypes
import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

import geomops
from geomops.sim import Launch, Profile

MEGAHERTZ = 1850
GAP_MICROSECONDS = 1.2  # before a launch, and no part of a measured duration
HBM_BYTES_PER_MICROSECOND = 16.4 * 48 * MEGAHERTZ


@pytest.fixture
def launches(build_dir, monkeypatch):
    """Runs a function of timing.asc on an Ascend910B1, and returns its launches."""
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
        found = json.loads(library.geomopsSimProfileStop(handle))
        assert passed
        return [Launch(**launch) for launch in found]

    return run


def words(*values):
    return (ctypes.c_uint32 * len(values))(*values)


def sweep(rows, columns, tile, slices=1, passes=1, bands=1, stagger=1, bypass=False, stores=False):
    """The fields of a Sweep. `rows` are those of one core's band."""
    return (rows, columns, *tile, slices, passes, bands, stagger, bypass, stores)


def run_sweeps(launches, *sweeps, cores=48, synchronize_each=False):
    return launches("RunSweeps", cores, words(*sum(sweeps, ())), len(sweeps), synchronize_each)


def scale_up(run, steps):
    """The time of `steps` equal steps, from runs of 8 and 16: for kernels that the size of L2 does not affect."""
    short, long = run(8).microseconds, run(16).microseconds
    return long + (long - short) / 8 * (steps - 16)


ADJACENT = (0, 0x8000, 0x10000, 0x18000, 0x20000, 0x28000)
SKEWED = (0, 0x7F00, 0x20000, 0x10000, 0x17F00, 0x27F00)


def run_add(launches, tiles, cores, tile, stages=1, addresses=ADJACENT, scalar=False, bypass=False):
    return launches("RunTiledAdd", cores, words(*addresses, stages, tile, tiles, scalar, bypass))[0]


def add(cores, tile, **options):
    """add_high_performance: half + half, 8192 x 8192."""
    tiles = round(8192 * 8192 / cores / tile)
    if cores == 1:
        return lambda launches: scale_up(lambda count: run_add(launches, count, cores, tile, **options), tiles)
    return lambda launches: run_add(launches, tiles, cores, tile, **options).microseconds


def copy(*shape, **options):
    """data_copy: 48 cores load a matrix of half."""
    return lambda launches: run_sweeps(launches, sweep(*shape, **options))[0].microseconds


def small_copies(launches):
    return scale_up(lambda rows: run_sweeps(launches, sweep(rows, 12288, (1, 64)))[0], 256)


def nd2nz(pitch):
    return lambda launches: launches("RunRowsToStrips", pitch)[0].microseconds


SHARED = (128, 512, (128, 64))

# Each has its name in the manual's table, its estimate, and the measured task duration in microseconds.
CALIBRATIONS = [
    ("`add` 0: scalar loop, one core", add(1, 4096, scalar=True), 1_239_689),
    ("`add` 1: one core", add(1, 4096), 6909.6),
    ("`add` 3: 32 KiB tiles", add(48, 16384), 268.5),
    ("`add` 4: double buffer", add(48, 16384, stages=2), 264.0),
    ("`data_copy` 1: 128 B copies", small_copies, 564.8),
    ("`data_copy` 2: 64 rows of 128 B", copy(256, 12288, (64, 64)), 233.5),
    ("`data_copy` 4: misaligned rows", copy(256, 12287, (64, 1024)), 275.3),
    ("`data_copy` 7: all cores at one address, no L2", copy(*SHARED, bands=48, stagger=0, bypass=True), 539.4),
    ("`data_copy` 8: the same, staggered", copy(*SHARED, bands=48, bypass=True), 328.9),
]
CHECKS = [
    ("`add` 2: 8 KiB tiles", add(48, 4096), 306.6),
    ("`add` 6: inputs bypass L2", add(48, 16256, stages=2, addresses=SKEWED, bypass=True), 184.5),
    ("`data_copy` 3: 128 KiB copies", copy(256, 12288, (64, 1024)), 215.8),
    ("`data_copy` 5: four passes, exceeding L2", copy(256, 12288, (64, 1024), passes=4), 828.1),
    ("`data_copy` 6: four passes, within L2", copy(256, 12288, (64, 1024), slices=4, passes=4), 365.7),
    ("`nd2nz` 1: bank conflicts", nd2nz(144), 151.4),
    ("`nd2nz` 2: none", nd2nz(145), 144.0),
]


def compare(repo, name, estimated, measured, tolerance):
    estimated -= GAP_MICROSECONDS
    row = f"| {name} | {measured:,.0f} | {estimated:,.0f} | {estimated / measured:.2f} |"
    print(row)
    assert estimated == pytest.approx(measured, rel=tolerance)
    assert row in (repo / "docs" / "estimates.md").read_text(encoding="utf-8"), "the manual's table is out of date"


@pytest.mark.parametrize(("name", "estimate", "measured"), CALIBRATIONS, ids=[row[0] for row in CALIBRATIONS])
def test_calibration(repo, launches, name, estimate, measured):
    compare(repo, name, estimate(launches), measured, 0.15)


@pytest.mark.parametrize(("name", "estimate", "measured"), CHECKS, ids=[row[0] for row in CHECKS])
def test_check(repo, launches, name, estimate, measured):
    compare(repo, name, estimate(launches), measured, 0.35)


@pytest.mark.parametrize(
    ("cores", "tile", "options", "vector_cycles", "bottleneck"),
    [
        (1, 4096, {"scalar": True}, 0, "S"),
        (1, 4096, {}, 86.0, "MTE2"),
        (48, 4096, {}, 86.1, "HBM"),
        (48, 16384, {"stages": 2}, 278.5, "HBM"),
        (48, 16256, {"stages": 2, "addresses": SKEWED}, 149.6, "HBM"),
    ],
)
def test_calibration_of_the_pipes_in_add(launches, cores, tile, options, vector_cycles, bottleneck):
    tiles = 64 if cores == 1 else 16
    launch = run_add(launches, tiles, cores, tile, **options)
    assert launch.pipe_microseconds["V"] * MEGAHERTZ / tiles == pytest.approx(vector_cycles, rel=0.05)
    assert launch.bottleneck == bottleneck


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
def test_calibration_of_bank_conflicts(launches, src0, src1, dst, block_stride, repeat_stride, ticks, tolerance):
    (launch,) = launches("RunRepeatedAdd", src0, src1, dst, block_stride, repeat_stride)
    cycles = launch.pipe_microseconds["V"] * MEGAHERTZ
    print(f"estimated {cycles / 1000:.0f} cycles a call, measured {ticks * 1800 / 50 / 1000:.0f}")
    assert cycles == pytest.approx(ticks * 1800 / 50, rel=tolerance)
    assert (launch.conflict_microseconds > 0) == (ticks > 2390)


def hbm_bytes(launch):
    return round(launch.hbm_microseconds * HBM_BYTES_PER_MICROSECOND)


BAND = (16, 4096, (1, 4096))
BAND_BYTES = 16 * 4096 * 2


def test_l2_lasts_from_launch_to_launch_until_a_synchronisation(launches):
    sweeps = (sweep(*BAND, stores=True), sweep(*BAND))
    store, warm = run_sweeps(launches, *sweeps)
    _, cold = run_sweeps(launches, *sweeps, synchronize_each=True)
    assert [hbm_bytes(launch) for launch in (store, warm, cold)] == [24 * BAND_BYTES, 0, 48 * BAND_BYTES]
    assert warm.microseconds < cold.microseconds
    assert (warm.global_bytes, cold.global_bytes) == (48 * BAND_BYTES, 48 * BAND_BYTES)


def test_cores_share_the_fetch_of_a_tensor_and_take_turns_at_it(launches):
    (together,), (staggered,) = (run_sweeps(launches, sweep(*BAND, bands=48, stagger=step)) for step in (0, 1))
    assert hbm_bytes(together) == hbm_bytes(staggered) == 48 * BAND_BYTES
    assert min(together.core_microseconds) == pytest.approx(max(together.core_microseconds))
    assert staggered.microseconds < 0.75 * together.microseconds


def test_blocks_that_take_turns_on_a_core_do_not_meet(launches, monkeypatch):
    monkeypatch.setenv("GEOMOPS_SIM_CORES", "1")
    one, many = (run_sweeps(launches, sweep(*BAND, stagger=0), cores=blocks)[0] for blocks in (1, 100))
    assert many.core_microseconds[0] < 100 * one.core_microseconds[0]


@pytest.mark.parametrize(("columns", "lines_per_row"), [(16, 1 / 16), (256, 1), (1024, 4)])
def test_short_rows_fetch_whole_lines_once(launches, columns, lines_per_row):
    (launch,) = run_sweeps(launches, sweep(64, columns, (64, 2)), cores=1)
    assert hbm_bytes(launch) == 64 * lines_per_row * 512


def test_estimates_do_not_depend_on_earlier_calls_or_threads():
    generator = np.random.default_rng(0)
    corners = generator.uniform(0, 100, (700, 2)).astype(np.float32)
    boxes, scores = np.hstack([corners, corners + 10]), generator.random(700, np.float32)

    def call(_=None):
        geomops.nms(boxes, scores, 0.5, backend="sim")

    with geomops.sim.profile() as alone:
        call()
    with geomops.sim.profile() as crowded, ThreadPoolExecutor(2) as pool:
        list(pool.map(call, range(4)))
    assert sorted(map(repr, crowded.launches)) == sorted(map(repr, 4 * alone.launches))


def test_a_launch_pays_for_each_core_that_it_starts(launches):
    for blocks, cores in (1, 1), (8, 8), (48, 48), (100, 48):
        (launch,) = launches("RunLongGatherMask", blocks)
        assert launch.microseconds - max(launch.core_microseconds) == pytest.approx(GAP_MICROSECONDS + 0.165 * cores)


def test_selects_do_not_overlap(launches):
    (few,), (more,) = launches("RunSelects", 10), launches("RunSelects", 20)
    assert (more.microseconds - few.microseconds) * MEGAHERTZ == pytest.approx(10 * (3 + 44))


def test_long_arguments_are_read_a_line_at_a_time(launches):
    short, long = launches("RunWithArguments")
    assert (long.microseconds - short.microseconds) * MEGAHERTZ == pytest.approx(20 * 215)


def test_both_readings_of_gather_mask(launches):
    (launch,) = launches("RunLongGatherMask", 1)
    assert (launch.slow_gather_microseconds - launch.microseconds) * MEGAHERTZ == pytest.approx(64 * 14 - (14 + 64 * 2))


def test_scalar_code_counts_in_its_own_reading_alone(launches):
    def run(steps, elements):
        (launch,) = launches("RunHashThenFill", steps, elements)
        return launch.microseconds, (launch.slow_scalar_microseconds - launch.microseconds) * MEGAHERTZ

    (plain, few), (same, many), (_, wide) = run(1000, 64), run(11000, 64), run(1000, 32768)
    assert plain == same
    # How many instructions a step takes is up to the host compiler.
    assert 4 <= (many - few) / 10000 <= 40
    assert wide == pytest.approx(few)


def test_profile_says_when_a_kernel_was_not_counted(launches):
    (counted,) = launches("RunHashThenFill", 1000, 64)
    assert f"{counted.slow_scalar_microseconds:.1f} us if scalar code is slow" in str(Profile([counted]))
    mixed = Profile([counted, dataclasses.replace(counted, slow_scalar_microseconds=None)])
    assert mixed.slow_scalar_microseconds is None
    assert "scalar code was not counted" in str(mixed)


def test_more_blocks_than_cores_run_in_waves(launches):
    one, full, over = (max(launches("RunLongGatherMask", blocks)[0].core_microseconds) for blocks in (1, 48, 49))
    assert (full, over) == pytest.approx((one, 2 * one))


def test_profiles_nest_and_print():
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


COMPLETE_EVENT = {"ph": str, "name": str, "pid": int, "tid": int, "ts": float, "dur": float, "args": dict}


def test_trace_follows_the_trace_event_format(tmp_path):
    points = np.random.default_rng(0).random((3, 4096), np.float32)
    with geomops.sim.profile() as profile:
        for _ in range(2):
            geomops.stack_ball_query(points, points.T[:300], [4096], [300], 0.1, 16, backend="sim")
    profile.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    names = {(event["name"], event["pid"], event.get("tid")): event["args"] for event in events if event["ph"] == "M"}
    assert len(slices) + len(names) == len(events)
    assert any(event["name"] == "GatherMask" and "op_kernel" in event["args"]["source"] for event in slices)
    assert max(event["ts"] + event["dur"] for event in slices) == pytest.approx(profile.microseconds, abs=0.002)

    tracks = {}
    for event in slices:
        assert {key: type(value) for key, value in event.items()} == COMPLETE_EVENT
        assert names["process_name", event["pid"], None]["name"]
        assert names["thread_name", event["pid"], event["tid"]]["name"]
        tracks.setdefault(event["tid"], []).append(event)
    # Perfetto's importer converts microseconds to whole nanoseconds, and drops slices that then overlap on a track.
    for convert, track in product((int, round), tracks.values()):
        spans = [(convert(event["ts"] * 1000), convert(event["dur"] * 1000)) for event in track]
        times = [time for begin, length in spans for time in (begin, begin + length)]
        assert times == sorted(times)


def test_empty_profile_says_why():
    with geomops.sim.profile() as profile:
        geomops.iou([[0, 0, 1, 1]], [[0, 0, 1, 1]], backend="numpy")
    assert profile.microseconds == 0
    assert 'backend="sim"' in str(profile)
