"""Calls large enough to start threads: from many Python threads, and in a forked child."""

import multiprocessing
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import geomops
from geomops._tools.cases.clouds import CLOUDS
from geomops._tools.cases.nms.awkward import SCENES


def make_calls():
    rng = np.random.default_rng(0)
    boxes = SCENES["scattered"](rng, 2100).astype(np.float32)
    many = np.tile(boxes, (250, 1))
    scores = rng.random((3, 9, len(boxes)), np.float32)
    points = CLOUDS["not finite"](rng, 3000).astype(np.float32)
    centers = CLOUDS["not finite"](rng, 9000).astype(np.float32)

    def balls(point_counts, center_counts):
        return lambda backend: geomops.stack_ball_query(
            points.T, centers, point_counts, center_counts, 1, 9, backend=backend
        )

    return {
        "iou": lambda backend: geomops.iou(boxes, boxes, backend=backend),
        "aligned iou": lambda backend: geomops.iou(many[1:], many[:-1], aligned=True, backend=backend),
        "nms": lambda backend: geomops.non_max_suppression([boxes] * 3, scores, 200, 0.1, 0.3, backend=backend),
        "one cloud": balls([3000], [9000]),
        "uneven clouds": balls([500, 0, 2000, 400, 100], [1000, 5, 7000, 0, 995]),
    }


CALLS = make_calls()


@pytest.fixture(scope="module")
def expected():
    return {name: call("numpy") for name, call in CALLS.items()}


@pytest.fixture(autouse=True)
def four_threads():
    geomops.set_num_threads(4)
    yield
    geomops.set_num_threads(len(os.sched_getaffinity(0)))


def on_cpu(name):
    return CALLS[name]("cpu")


@pytest.mark.parametrize("threads", [1, 2, 3, 1000])
@pytest.mark.parametrize("name", CALLS)
def test_results_do_not_depend_on_threads(expected, name, threads):
    geomops.set_num_threads(threads)
    np.testing.assert_array_equal(on_cpu(name), expected[name])


def test_calls_from_many_python_threads(expected):
    names = list(CALLS) * 8
    with ThreadPoolExecutor(8) as pool:
        for name, result in zip(names, pool.map(on_cpu, names)):
            np.testing.assert_array_equal(result, expected[name])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_child_after_its_parent(expected):
    for name in CALLS:
        on_cpu(name)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for name, result in zip(CALLS, pool.map_async(on_cpu, CALLS).get(timeout=120)):
            np.testing.assert_array_equal(result, expected[name])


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
