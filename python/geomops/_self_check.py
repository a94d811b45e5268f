"""`geomops check`: a conformance set, small enough to run anywhere, against the NumPy back end."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator
from functools import partial
from typing import Callable

import numpy as np
from numpy.random import Generator

from geomops._arrays import Array, bfloat16
from geomops._compare import division_ulps, first_difference
from geomops._operators import iou, nms, non_max_suppression, stack_ball_query
from geomops._scenes import cloud, clustered_boxes, odd_boxes, random_boxes, threshold_pairs, tied_scores

Call = Callable[..., Array]  # lacks only its back end
Cases = Iterator[tuple[str, Call]]

EDGES = (1, 7, 8, 9, 63, 64, 65, 255, 256, 257, 1023, 1025, 2047, 2049, 4097, 8193)
NO_LIMIT = 2**62


def run(backend: str) -> int:
    """Prints a line for each operator and for each failure. Returns the number of failures."""
    start, total, failures = time.perf_counter(), 0, 0
    for group, cases in (
        ("known answers", _known_answers()),
        ("iou", _with_numpy_results(_iou_cases)),
        ("stack_ball_query", _with_numpy_results(_ball_query_cases)),
        ("non_max_suppression", _with_numpy_results(_onnx_cases)),
        ("nms", _with_numpy_results(_labelled_cases)),
    ):
        print(f"  {group:20}", end="", flush=True)
        reports = []
        for description, call, expected in cases:
            failure = _failure(call, backend, expected)
            print("F" if failure else ".", end="", flush=True)
            if failure:
                reports.append(f"    FAILED {group}, {description}: {failure}")
            total += 1
        print("", *reports, sep="\n")
        failures += len(reports)
    print(f"  {total - failures} of {total} cases passed in {time.perf_counter() - start:.1f} s")
    return failures


def _failure(call: Call, backend: str, expected: Array) -> str | None:
    try:
        return first_difference(call(backend=backend), expected, division_ulps(backend))
    except (MemoryError, RuntimeError, ValueError) as error:
        return f"{type(error).__name__}: {error}"


def _with_numpy_results(cases: Callable[[Generator], Cases]) -> Iterator[tuple[str, Call, Array]]:
    for description, call in cases(np.random.default_rng(0)):
        yield description, call, call(backend="numpy")


def _known_answers() -> Iterator[tuple[str, Call, Array]]:
    """These check the NumPy back end too."""
    boxes, scores = [[0, 0, 10, 10], [0, 0, 10, 5], [20, 20, 30, 30]], [0.8, 0.7, 0.9]
    yield "iou", partial(iou, boxes[:1], boxes), np.array([[1, 0.5, 0]], np.float32)
    call = partial(stack_ball_query, [[5, 0.9, 0.1], [0, 0, 0], [0, 0, 0]], [[0, 0, 0], [0, 9, 0]], [3], [2], 1, 3)
    yield "stack_ball_query", call, np.array([[1, 2, 1], [-1, 0, 0]], np.int32)
    call = partial(non_max_suppression, [boxes], [[scores]], 9, 0.4)
    yield "non_max_suppression", call, np.array([[0, 0, 2], [0, 0, 0]], np.int64)
    yield "nms", partial(nms, boxes, scores, 0.4, labels=[0, 1, 0]), np.array([2, 0, 1], np.int64)


def _iou_cases(rng: Generator) -> Cases:
    for size in EDGES:
        many, few = random_boxes(rng, size), random_boxes(rng, 67)
        yield f"{size} x 67", partial(iou, many, few)
        yield f"67 x {size}", partial(iou, few, many)
        yield f"{size} aligned", partial(iou, many, random_boxes(rng, size), aligned=True)
    for dtype, (mode, eps) in itertools.product(_float_types(), [("iou", 0), ("iof", 1)]):
        boxes = _narrowed(odd_boxes(rng, 301), dtype)
        yield f"odd {dtype} boxes, {mode}, eps {eps}", partial(iou, boxes, boxes[:130], mode, eps)
    detections = np.hstack([random_boxes(rng, 600), tied_scores(rng, 600, 2)])
    yield "views", partial(iou, detections[1::2, :4], np.asfortranarray(detections[:99, :4]))
    yield "no boxes", partial(iou, detections[:0, :4], detections[:, :4])


def _ball_query_cases(rng: Generator) -> Cases:
    def query(points: list[int], centers: list[int], radius: float, samples: int) -> Call:
        xyz = cloud(rng, sum(points)).T.copy()
        return partial(stack_ball_query, xyz, cloud(rng, sum(centers)), points, centers, radius, samples)

    for size in EDGES:
        yield f"2 x {size} points", query([size, size], [30, 23], (2 / size) ** (1 / 3), 12)
        yield f"K = {size}", query([9000], [5], 0.6, size)
    yield "4097 centres", query([100], [4097], 0.2, 4)
    yield "300 batches, some empty", query([0, 40, 7] * 100, [2, 0, 3] * 100, 0.4, 5)
    for dtype in _float_types():
        rows = _narrowed(odd_boxes(rng, 3000), dtype)[:, :3]
        counts = np.array([2000, 1000], np.int32), np.array([60, 40], np.int32)
        yield f"odd {dtype} points in rows", partial(stack_ball_query, rows.T, rows[::30], *counts, 2, 32)
    directions = rng.normal(size=(3, 2000))
    sphere = 0.8 * directions / np.linalg.norm(directions, axis=0)
    yield "points on the sphere", partial(stack_ball_query, sphere, np.zeros((1, 3)), [2000], [1], 0.8, 2000)


def _onnx_cases(rng: Generator) -> Cases:
    for size in (0, *EDGES):
        boxes, scores = clustered_boxes(rng, size)[None], tied_scores(rng, 1, 2, size)
        yield f"{size} boxes with tied scores", partial(non_max_suppression, boxes, scores, NO_LIMIT, 0.5)
    for size in 5, 37, 4133:
        # The sort's filler is -inf too, so these rely on the chip's sort being stable.
        boxes, scores = random_boxes(rng, size, extent=3000)[None], tied_scores(rng, 1, 1, size)
        scores[scores < 0.5] = -np.inf
        yield f"{size} boxes, most scored -inf", partial(non_max_suppression, boxes, scores, NO_LIMIT, 0.5)
    for limit in 0, 1, 65, 701:
        boxes, scores = random_boxes(rng, 1500, extent=1500)[None], tied_scores(rng, 1, 1, 1500)
        yield f"limit {limit}", partial(non_max_suppression, boxes, scores, limit, 0.3)
    for threshold in 0, 0.1, 0.3, 0.5, 0.7, 1:
        boxes, scores = threshold_pairs(rng, 300, threshold)[None], tied_scores(rng, 1, 1, 600)
        yield f"IoUs within ULPs of {threshold}", partial(non_max_suppression, boxes, scores, NO_LIMIT, threshold)
    for dtype, center in itertools.product(_float_types(), (0, 1)):
        boxes, scores = _narrowed(odd_boxes(rng, 600), dtype).reshape(2, 300, 4), _odd_scores(rng, 2, 3, 300)
        call = partial(non_max_suppression, boxes, scores.astype(dtype), 99, 0.25, None, center)
        yield f"odd {dtype} boxes and scores, center_point_box {center}", call
    head = np.hstack([clustered_boxes(rng, 900), tied_scores(rng, 900, 80)]).reshape(3, 300, 84)
    call = partial(non_max_suppression, head[..., :4], head[..., 4:].transpose(0, 2, 1), 10, 0.5, 0.625)
    yield "views of 3 batches x 80 classes", call


def _labelled_cases(rng: Generator) -> Cases:
    for size in (0, *EDGES):
        boxes, scores, labels = clustered_boxes(rng, size), tied_scores(rng, size), rng.integers(3, size=size)
        yield (
            f"{size} boxes, labels that differ in the high half",
            partial(nms, boxes, scores, 0.5, labels=labels << 32),
        )
    for threshold in 0.3, 0.5, 0.6:
        boxes, scores = threshold_pairs(rng, 300, threshold), tied_scores(rng, 600)
        yield f"IoUs within ULPs of {threshold}", partial(nms, boxes, scores, threshold)
    for dtype in _float_types():
        yield f"odd {dtype} boxes", partial(nms, _narrowed(odd_boxes(rng, 500), dtype), _odd_scores(rng, 500), 0.25)
    detections = np.hstack([clustered_boxes(rng, 30_000), tied_scores(rng, 30_000, 2)])
    classes = rng.integers(80, size=30_000, dtype=np.int32)
    call = partial(nms, detections[:, :4], detections[:, 4], 0.5, labels=classes, max_output=300)
    yield "views of 30000 boxes, 80 labels, limit 300", call


def _float_types() -> list[np.dtype[np.generic]]:
    return [np.dtype(np.float32), np.dtype(np.float16), bfloat16()]


def _odd_scores(rng: Generator, *shape: int) -> Array:
    return rng.choice(np.array([np.nan, -np.inf, -1, -0.0, 0, 0.5, np.inf], np.float32), shape)


def _narrowed(array: Array, dtype: np.dtype[np.generic]) -> Array:
    with np.errstate(all="ignore"):
        return array.astype(dtype)
