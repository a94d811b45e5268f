"""A call keeps nothing: no memory of the host or the device, no Python object, and none of its arrays."""

import ctypes
import gc
import itertools
import sys
import weakref

import numpy as np
import pytest

from geomops._runtime import acl, backends
from support.sampling import each_sample, makers, parts

SMALLEST_BLOCK = 32  # bytes, of glibc's malloc
SIZE = 6
native = pytest.mark.backends("cpu", "sim", "npu")
any_sample = next(iter(makers("calls").values()))


class MallInfo(ctypes.Structure):
    _fields_ = (("counters", ctypes.c_uint * 10),)


mallinfo = ctypes.CFUNCTYPE(MallInfo)(("mallinfo", ctypes.CDLL(None)))


@pytest.fixture(autouse=True)
def quick_collections():
    """Looking through all that earlier tests left would take longer than the calls."""
    gc.collect()
    gc.freeze()


def held():
    """The bytes that malloc has handed out (glibc's uordblks and hblkhd), and the number of Python objects."""
    gc.collect()
    counters = mallinfo().counters
    return np.array([counters[7] + counters[4], sys.getallocatedblocks()])


def assert_no_growth(call, repeats=60):
    """Sees the smallest leak in one call of every ten."""

    def growth():
        before = held()
        for _ in range(repeats):
            call()
        return (held() - before) / repeats

    # Caches fill once, which may spoil some rounds. A leak spoils every round.
    rounds = (growth() for _ in range(12))
    assert any(heap < SMALLEST_BLOCK / 12 and objects < 1 / 12 for heap, objects in rounds)


def assert_arrays_die(sample):
    sample = sample.converted(np.copy)
    references = [weakref.ref(array) for array in (*sample.arguments(), *parts(sample()))]
    del sample
    assert [reference() for reference in references if reference() is not None] == []


@each_sample()
@native
def test_calls_leak_nothing(backend, make):
    assert_no_growth(make(SIZE), 2000 if backend == "cpu" else 60)


@pytest.mark.exhaustive
@each_sample()
@native
def test_long_runs_leak_nothing(backend, make):
    assert_no_growth(make(SIZE), 100_000 if backend == "cpu" else 2000)


@each_sample()
@pytest.mark.backends("numpy", "cpu", "sim", "npu")
def test_inputs_and_results_are_freed_at_once(backend, make):
    assert_arrays_die(make(SIZE))


@each_sample()
@pytest.mark.backends("sim", "npu")
def test_an_interrupt_between_the_phases_frees_the_executor(backend, make, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    def call():
        with pytest.raises(KeyboardInterrupt):
            sample()

    sample = make(SIZE)
    monkeypatch.setattr(acl.Session, "stream", interrupt)
    assert_no_growth(call)


@pytest.mark.backends("sim")
def test_lost_device_memory_is_noticed(backend, monkeypatch):
    monkeypatch.setattr(backends.runtime(backend), "free", lambda block: None)
    with pytest.raises(AssertionError):
        assert_no_growth(any_sample(SIZE))


def test_an_object_lost_in_one_call_of_ten_is_noticed():
    lost, turns = [None] * 10_000, itertools.count()

    def call():
        lost[next(turns) // 10] = object()

    with pytest.raises(AssertionError):
        assert_no_growth(call)


@pytest.mark.backends("cpu")
def test_an_input_that_is_kept_alive_is_noticed(backend, monkeypatch):
    place, kept = backends.host_place(backend), []
    array = place.array
    monkeypatch.setattr(place, "array", lambda name, value, *rest: kept.append(value) or array(name, value, *rest))
    with pytest.raises(AssertionError):
        assert_arrays_die(any_sample(SIZE))
