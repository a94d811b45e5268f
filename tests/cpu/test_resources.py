"""What the cpu back end asks of its process: stack, memory, and patience after Ctrl-C. Each test starts its own."""

import pytest

from support.builds import REPO
from support.common import output_of

ON_A_SMALL_STACK = """
import threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np
import geomops
from support.common import assert_same
from support.sampling import Sample, makers
from functools import partial

samples = [make() for make in makers("calls", "threaded").values()]
samples += [sample.in_type(np.float64) for sample in samples]
nested = np.repeat(0.03 ** np.arange(190), 70)[:, None] * np.random.default_rng(0).random((13300, 3))
samples.append(Sample(partial(geomops.nearest_neighbors, nested, nested[::100], 256)))
threading.stack_size(65536)
with ThreadPoolExecutor(1) as pool:
    for sample in samples:
        assert_same(pool.submit(sample, backend="cpu").result(), sample(backend="cpu"))
print(len(samples))
"""


def test_every_operator_runs_on_a_stack_of_64_kb():
    assert int(output_of("-c", ON_A_SMALL_STACK, cwd=REPO / "tests")) > 50


INTERRUPTED = """
import signal, sys, time
import numpy as np
import geomops

rng = np.random.default_rng(0)
geomops.set_num_threads(int(sys.argv[2]))
def many(*row, count): return np.broadcast_to(np.float32(row), (count, len(row)))
sphere = rng.normal(size=(400_000, 3))
sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
inside = rng.normal(size=sphere.shape) * 1e-9  # no box of a tree is farther from them than a neighbour is
pile = np.hstack([rng.random((400_000, 2)), 9 + rng.random((400_000, 2))])
lines = np.outer(rng.random(400_000), [0, 1, 0, 1]) + [0, 0, 1, 1e-7]
mesh = np.where(np.arange(400_000)[:, None] % 2, lines, lines[:, [1, 0, 3, 2]])  # no grid tells these apart
turned, scores = np.hstack([pile, pile[:, :1]]), rng.random(400_000)
call = eval("lambda: geomops." + sys.argv[1])

calls = []
def handle(*_):
    calls.append((geomops.iou(pile[:1], pile[:1]).item(), time.process_time()))
    if len(calls) == 2:  # a handler that does not raise lets the call go on
        raise KeyboardInterrupt
signal.signal(signal.SIGALRM, handle)
start = time.process_time()
signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
try:
    call()
except KeyboardInterrupt:
    signal.setitimer(signal.ITIMER_REAL, 0)
    print(time.process_time() - start, geomops.iou(pile[:1], pile[:1]).item(), calls[0][0])
"""
# Each would take several seconds.
LONG_CALLS = {
    "nms": "nms(mesh, scores, 0.999)",
    "nms_by_label": "nms(mesh, scores, 0.999, labels=np.arange(400_000) // 100 == 0)",
    "rotated_nms": "rotated_nms(turned, scores, 0.999)",
    "multiclass_nms": "multiclass_nms(mesh[None], scores[None, None], score_threshold=0, iou_threshold=0.999, "
    "max_output=400_000)",
    "points_in_boxes": "points_in_boxes(sphere[None], many(0, 30, 0, 200, 1, 4, 0.8, count=400_000)[None])",
    "ball_query": "stack_ball_query(sphere.T, inside, [400_000], [400_000], 0.99, 1)",
    "neighbours": "nearest_neighbors(sphere, inside, 8)",
    "sampling_one_cloud": "farthest_point_sample(rng.random((1_500_000, 3)), 1_500_000)",
    "sampling": "farthest_point_sample(np.broadcast_to(sphere, (100, *sphere.shape)), 100_000)",
}


@pytest.mark.parametrize(
    ("name", "threads"), [*((name, 1) for name in LONG_CALLS), ("nms_by_label", 2), ("sampling", 2)]
)
def test_a_signal_handler_that_raises_stops_a_long_call(name, threads):
    seconds, after, within = map(float, output_of("-c", INTERRUPTED, LONG_CALLS[name], threads).split())
    assert seconds < 2  # of the processor's time, which other programs do not lengthen
    assert after == within == 1


FEW_OF_MANY_SCORES = """
import resource
import numpy as np
import geomops

boxes, scores = np.zeros((1, 33600, 4), np.float32), np.zeros((1, 1203, 33600), np.float32)
scores[0, 1000:1004] = 0.5
scores[0, 1003, -1] = 0.75
geomops.set_num_threads(1)
geomops.iou(boxes[0, :1], boxes[0, :1])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 40_000_000, resource.getrlimit(resource.RLIMIT_AS)[1]))
found = geomops.multiclass_nms(boxes, scores, score_threshold=0.1, iou_threshold=0.5, max_output=3, multi_label=True)
print(found.indices.tolist(), found.labels.tolist())
"""


def test_multi_label_needs_less_than_a_byte_for_each_score():
    assert output_of("-c", FEW_OF_MANY_SCORES) == "[[33599, 0, 0]] [[1003, 1000, 1001]]\n"
