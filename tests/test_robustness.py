"""The Python layer under stress: long runs, threads, failing allocations and impossible sizes."""

import ctypes
import gc
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import geomops
from geomops._ops.iou import ENTRY
from geomops._runtime import acl, backends
from geomops._tools.scenes import cloud, clustered_boxes, tied_scores
from support import assert_same, each, output_of

NATIVE = "cpu", "sim", "npu"
SMALLEST_BLOCK = 32  # bytes, of glibc's malloc


def small_calls(rng):
    boxes, scores, points = clustered_boxes(rng, 6, objects=2), tied_scores(rng, 6), cloud(rng, 6)
    return {
        "iou": partial(geomops.iou, boxes, boxes[::2]),
        "stack_ball_query": partial(geomops.stack_ball_query, points.T, points[:2], [6], [2], 0.6, 3),
        "nms_onnx": partial(geomops.non_max_suppression, boxes[None], scores[None, None], 5, 0.5),
        "nms_labelled": partial(geomops.nms, boxes, scores, 0.5, labels=np.arange(6) % 2),
    }


CALLS = small_calls(np.random.default_rng(0))


class MallInfo(ctypes.Structure):
    _fields_ = (("counters", ctypes.c_uint * 10),)


def heap_bytes():
    """What malloc has handed out: glibc's uordblks and hblkhd."""
    gc.collect()
    mallinfo = ctypes.CFUNCTYPE(MallInfo)(("mallinfo", ctypes.CDLL(None)))
    counters = mallinfo().counters
    return counters[7] + counters[4]


def growth_per_call(call, repeats):
    """In bytes of the C heap, and in Python objects."""
    before = heap_bytes(), sys.getallocatedblocks()
    for _ in range(repeats):
        call()
    return (heap_bytes() - before[0]) / repeats, (sys.getallocatedblocks() - before[1]) / repeats


def assert_no_leak(call, repeats):
    # Caches fill once, which may spoil a round or two. A leak spoils every round.
    rounds = (growth_per_call(call, repeats) for _ in range(4))
    assert any(heap < SMALLEST_BLOCK / 2 and objects < 0.5 for heap, objects in rounds)


@each("call", CALLS)
@pytest.mark.backends(*NATIVE)
def test_calls_leak_nothing(backend, call):
    assert_no_leak(call, 25_000 if backend == "cpu" else 300)


@pytest.mark.exhaustive
@each("call", CALLS)
@pytest.mark.backends("sim", "npu")
def test_100000_calls_on_a_device_leak_nothing(backend, call):
    assert_no_leak(call, 25_000)


@pytest.mark.backends("sim")
def test_the_leak_test_notices_lost_device_memory(backend, monkeypatch):
    monkeypatch.setattr(backends.runtime(backend), "free", lambda block: None)
    with pytest.raises(AssertionError):
        assert_no_leak(CALLS["iou"], 300)


class Saboteur:
    """Counts the resources that are alive, and makes the nth attempt to get one fail."""

    def __init__(self, monkeypatch):
        self.monkeypatch = monkeypatch
        self.alive = 0
        self.countdown = 0

    def watch(self, owner, acquire, release=None):
        get, put = getattr(owner, acquire), release and getattr(owner, release)

        def acquiring(*arguments):
            self.countdown -= 1
            if self.countdown == 0:
                raise MemoryError
            self.alive += release is not None
            return get(*arguments)

        def releasing(*arguments):
            self.alive -= 1
            return put(*arguments)

        self.monkeypatch.setattr(owner, acquire, acquiring)
        if release:
            self.monkeypatch.setattr(owner, release, releasing)


@each("call", CALLS)
@pytest.mark.backends(*NATIVE)
def test_a_failure_at_any_step_frees_everything(backend, call, monkeypatch):
    expected = call(backend="numpy")
    saboteur = Saboteur(monkeypatch)
    saboteur.watch(np, "empty")
    if backend != "cpu":
        runtime = backends.runtime(backend)
        saboteur.watch(runtime, "malloc", "free")
        saboteur.watch(runtime, "create_stream", "destroy_stream")
        saboteur.watch(runtime, "memcpy")
    for step in itertools.count(1):
        saboteur.countdown = step
        try:
            result = call()
            break
        except MemoryError:
            assert saboteur.alive == 0
    assert saboteur.countdown > 0 and step > (1 if backend == "cpu" else 4)
    assert saboteur.alive == 0
    monkeypatch.undo()
    assert_same(result, expected)


@pytest.mark.backends("sim", "npu")
def test_an_interrupt_between_the_phases_frees_the_executor(backend, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    def call():
        with pytest.raises(KeyboardInterrupt):
            CALLS["nms_onnx"]()

    monkeypatch.setattr(acl.Session, "stream", interrupt)
    assert_no_leak(call, 300)


@pytest.mark.backends(*NATIVE)
def test_a_refusal_in_c_becomes_an_exception_with_its_text(backend):
    boxes, out = np.zeros((2, 4), np.float32), np.full((2, 2), 7, np.float32)
    with pytest.raises(ValueError, match=r"status 161002.*mode.*area"):
        backends.host_place(backend).call(ENTRY, (boxes, boxes), ("area", 0, False), (out,))
    assert (out == 7).all()


IMPOSSIBLE_SIZES = """
import resource
import numpy as np
import geomops

def zeros(*shape):
    return np.broadcast_to(np.float32(0), shape)

geomops.iou(zeros(1, 4), zeros(1, 4))
with open("/proc/self/statm") as statm:
    cap = int(statm.read().split()[0]) * resource.getpagesize() + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for call in (
    lambda: geomops.iou(zeros(10**6, 4), zeros(10**6, 4)),
    lambda: geomops.stack_ball_query(zeros(3, 1), zeros(1000, 3), [1], [1000], 1, 2**31 - 1),
    lambda: geomops.stack_ball_query(zeros(3, 1), zeros(1, 3), [1], [1], 1, 2**31),
    lambda: geomops.nms(zeros(2**30, 4), zeros(2**30), 0.5),
    lambda: geomops.non_max_suppression(zeros(1, 2**30, 4), zeros(1, 1, 2**30), 2**30),
):
    try:
        call()
    except (MemoryError, ValueError) as error:
        print("MemoryError" if isinstance(error, MemoryError) else "ValueError")
print(geomops.nms([[0, 0, 1, 1]] * 2, [1, 2], 0.5))
"""


@pytest.mark.backends("numpy", "cpu", "sim")
def test_impossible_sizes_are_refused_under_a_memory_cap(backend):
    lines = output_of("-c", IMPOSSIBLE_SIZES, GEOMOPS_BACKEND=backend, timeout=60).split()
    assert lines == ["MemoryError", "MemoryError", "ValueError", "MemoryError", "MemoryError", "[1]"]


@pytest.mark.backends("sim", "npu")
def test_the_device_running_out_of_memory_is_a_memory_error(backend):
    with backends.runtime(backend).session() as session, pytest.raises(MemoryError, match="aclrtMalloc"):
        session.allocate(2**50)
    assert_same(CALLS["iou"](), CALLS["iou"](backend="numpy"))


def test_calls_from_many_threads(backend):
    calls = [call for seed in range(16) for call in small_calls(np.random.default_rng(seed)).values()]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda call: call(), calls))
    for call, result in zip(calls, results):
        assert_same(result, call(backend="numpy"))


def test_a_selection_holds_no_memory_beyond_its_rows(backend):
    keep = geomops.nms(np.tile([0, 0, 1, 1], (500, 1)), np.ones(500), 0.5)
    assert keep.tolist() == [0] and keep.base is None


NO_LIMIT = """
import resource
import numpy as np
import geomops

resource.setrlimit(resource.RLIMIT_AS, (3_000_000 * 1024,) * 2)
scores = np.zeros(8400, np.float32)
scores[5] = 0.9
try:
    rows = geomops.non_max_suppression(
        np.zeros((16, 8400, 4), np.float32), np.broadcast_to(scores, (16, 1203, 8400)), 2**63 - 1, 0.5, 0.25
    )
    print(rows.tolist() == [[batch, label, 5] for batch in range(16) for label in range(1203)])
except MemoryError as error:
    print(error)
"""


@pytest.mark.backends("cpu", "sim")
def test_no_limit_reserves_the_worst_case_only_on_a_device(backend):
    printed = output_of("-c", NO_LIMIT, GEOMOPS_BACKEND=backend, OPENBLAS_NUM_THREADS="1")
    assert printed == "True\n" if backend == "cpu" else "a lower limit takes less memory" in printed
