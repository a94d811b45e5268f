"""What `geomops check` tries of IoU."""

from __future__ import annotations

import itertools
from functools import partial

import numpy as np
from numpy.random import Generator

from geomops import iou
from geomops._core import iou_loss
from geomops._core._penalized_iou import DEFAULT_EPS, MODES
from geomops._runtime.arrays import Array
from geomops._runtime.backends import host_place
from geomops._tools.scenes import (
    EDGES,
    Cases,
    float_types,
    narrowed,
    odd_boxes,
    random_boxes,
    tied_scores,
)


def _cases(rng: Generator) -> Cases:
    for size in EDGES:
        many, few = random_boxes(rng, size), random_boxes(rng, 67)
        yield f"{size} x 67", partial(iou, many, few)
        yield f"67 x {size}", partial(iou, few, many)
        yield f"{size} aligned", partial(iou, many, random_boxes(rng, size), aligned=True)
    for dtype, (mode, eps) in itertools.product(float_types(), [("iou", 0), ("iof", 1)]):
        boxes = narrowed(odd_boxes(rng, 301), dtype)
        yield f"odd {dtype} boxes, {mode}, eps {eps}", partial(iou, boxes, boxes[:130], mode, eps)
    detections = np.hstack([random_boxes(rng, 600), tied_scores(rng, 600, 2)])
    yield "views", partial(iou, detections[1::2, :4], np.asfortranarray(detections[:99, :4]))
    yield "no boxes", partial(iou, detections[:0, :4], detections[:, :4])


def _penalized_cases(rng: Generator) -> Cases:
    for size, mode in zip(EDGES, itertools.cycle(MODES)):
        many, few = random_boxes(rng, size), random_boxes(rng, 67)
        yield f"{mode}, {size} x 67", partial(iou, many, few, mode)
        yield f"{mode}, 67 x {size}", partial(iou, few, many, mode)
    for dtype, mode in zip(float_types(), MODES[::-1]):
        boxes = narrowed(odd_boxes(rng, 301), dtype)
        yield f"odd {dtype} boxes, {mode}", partial(iou, boxes, boxes[:130], mode)
        yield f"odd {dtype} boxes, {mode}, aligned", partial(iou, boxes, boxes[::-1], mode, aligned=True)


def _loss_and_gradients(
    incoming: Array, boxes: Array, truths: Array, mode: str, *, backend: str | None = None
) -> tuple[Array, ...]:
    place = host_place(backend)
    losses = () if mode == "iou" else (iou_loss.run(place, boxes, truths, mode, DEFAULT_EPS),)
    return *losses, *iou_loss.run_backward(place, incoming, boxes, truths, mode, DEFAULT_EPS, bool(losses), True, True)


def _loss_cases(rng: Generator) -> Cases:
    for size, mode, dtype in zip((*EDGES, 60_001), itertools.cycle(("iou", *MODES)), itertools.cycle(float_types())):
        # Whole numbers make edges coincide.
        boxes, truths = (narrowed(random_boxes(rng, size, 30, 8, 40).round(), dtype) for _ in range(2))
        incoming = narrowed(np.linspace(1, -1, size, dtype=np.float32)[:, None], dtype)
        yield f"{mode}, {size} {dtype} pairs", partial(_loss_and_gradients, incoming, boxes, truths, mode)


_BOXES = [[0, 0, 10, 10], [0, 0, 10, 5], [20, 20, 30, 30]]
KNOWN_ANSWERS = {
    "iou": (partial(iou, _BOXES[:1], _BOXES), np.array([[1, 0.5, 0]], np.float32)),
    "giou, diou, ciou": (partial(iou, [[0, 0, 1, 1]], [[3, 0, 4, 1]], "giou"), np.array([[-0.5]], np.float32)),
}
CHECKS = {"iou": _cases, "giou, diou, ciou": _penalized_cases, "losses, gradients": _loss_cases}
INEXACT = {"iou"}
COMPOUND = {"giou, diou, ciou", "losses, gradients"}
