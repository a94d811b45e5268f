"""Calls large enough to start threads: from many Python threads, and in a forked child."""

import functools
import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import geomops
from support.common import assert_same
from support.sampling import makers

pytestmark = pytest.mark.usefixtures("four_threads")
MAKERS = makers("threaded")


@pytest.fixture(scope="module")
def expected():
    return {name: make()(backend="numpy") for name, make in MAKERS.items()}


@functools.cache
def sample(name):
    return MAKERS[name]()


def on_cpu(name):
    return sample(name)(backend="cpu")


@pytest.mark.parametrize("name", MAKERS)
def test_other_threads_take_part(name):
    """On a busy machine, the caller often takes every task before another thread gets a core."""

    def share_of_others():
        everyone, own = time.process_time(), time.thread_time()
        on_cpu(name)
        return 1 - (time.thread_time() - own) / (time.process_time() - everyone)

    assert any(share_of_others() > 0.05 for _ in range(1000))


@pytest.mark.parametrize("threads", [1, 2, 3, 1000])
@pytest.mark.parametrize("name", MAKERS)
def test_results_do_not_depend_on_threads(expected, name, threads):
    geomops.set_num_threads(threads)
    assert_same(on_cpu(name), expected[name])


def test_calls_from_many_python_threads(expected):
    names = list(MAKERS) * 3
    with ThreadPoolExecutor(8) as pool:
        for name, result in zip(names, pool.map(on_cpu, names)):
            assert_same(result, expected[name])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_child_after_its_parent(expected):
    for name in MAKERS:
        on_cpu(name)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for name, result in zip(MAKERS, pool.map_async(on_cpu, MAKERS).get(timeout=120)):
            assert_same(result, expected[name])


def test_python_runs_during_a_call():
    """Another thread sees the output half written, which it could not if the call held the GIL."""
    boxes = np.tile(np.float32([0, 0, 1, 1]), (4000, 1))
    out = np.zeros((4000, 4000), np.float32)
    geomops.set_num_threads(1)
    for _ in range(50):
        out.fill(0)
        worker = threading.Thread(target=geomops.iou, args=(boxes, boxes), kwargs={"out": out, "backend": "cpu"})
        worker.start()
        half_written = False
        while worker.is_alive() and not half_written:
            half_written = out[0, 0] == 1 and out[-1, -1] == 0
            time.sleep(1e-4)
        worker.join()
        if half_written:
            return
    pytest.fail("no call was seen in progress")
