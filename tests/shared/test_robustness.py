"""The Python layer under stress: failing allocations and impossible sizes."""

import itertools

import numpy as np
import pytest

import geomops
from geomops._core.iou import ENTRY
from geomops._runtime import backends
from support.common import A, assert_same, output_of
from support.sampling import each_sample

NATIVE = "cpu", "sim", "npu"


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


@each_sample()
@pytest.mark.backends(*NATIVE)
def test_a_failure_at_any_step_frees_everything(backend, make, monkeypatch):
    call, expected = make(), make()()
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
    assert saboteur.countdown > 0 and (backend == "cpu" or step > 4)
    assert saboteur.alive == 0
    monkeypatch.undo()
    assert_same(result, expected)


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
    assert_same(geomops.iou([A], [A]), np.float32([[1]]))
