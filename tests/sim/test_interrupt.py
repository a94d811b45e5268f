"""Signals during a call on the simulator. The timer counts CPU time, so a busy machine does not matter."""

import os
import signal
import time
from contextlib import contextmanager

import numpy as np
import pytest

import geomops
from geomops._runtime import acl

BOX = np.float32([[0, 0, 2, 2]])


@contextmanager
def after(seconds, handler):
    previous = signal.signal(signal.SIGPROF, lambda *_: handler())
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def nms_of_separate_boxes(count):
    """Keeps them all, which takes the simulator minutes for 200,000."""
    boxes = BOX + 3 * np.arange(count, dtype=np.float32)[:, None]
    return geomops.nms(boxes, -boxes[:, 0], 0.5, backend="sim")


def iou_of_gigabytes():
    boxes = np.broadcast_to(BOX, (25_000, 4))
    geomops.iou(boxes, boxes, backend="sim")


def assert_stops_at_once(call):
    start = time.thread_time()
    with pytest.raises(KeyboardInterrupt):
        call()
    assert time.thread_time() - start < 1
    assert nms_of_separate_boxes(3).tolist() == [0, 1, 2]


@pytest.mark.parametrize("call", [lambda: nms_of_separate_boxes(200_000), iou_of_gigabytes], ids=["kernel", "memory"])
def test_ctrl_c_stops_a_long_call(call):
    # A shell starts background jobs with Ctrl-C ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with after(0.1, lambda: os.kill(os.getpid(), signal.SIGINT)):
            assert_stops_at_once(call)
    finally:
        signal.signal(signal.SIGINT, previous)


def test_work_that_has_not_started_is_dropped(monkeypatch):
    def interrupt(_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(acl.Session, "wait", interrupt)
    assert_stops_at_once(lambda: nms_of_separate_boxes(200_000))


def test_a_handler_that_returns_lets_the_call_go_on_and_may_use_the_simulator():
    inside = []
    with after(0.02, lambda: inside.append(geomops.iou(BOX, BOX * 2, backend="sim").item())):
        kept = nms_of_separate_boxes(8000)
    assert inside == [0.25]
    assert kept.tolist() == list(range(8000))
