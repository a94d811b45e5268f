"""The `npu`, `sim` and `cpu` back ends for NumPy arrays. They differ only in the library and in where memory lives."""

from __future__ import annotations

from typing import Callable

import numpy as np

from geomops._aclnn import Library, Tensor
from geomops._arrays import Array
from geomops._memory import HostMemory


class NativeBackend:
    def __init__(self, library: Library, memory: Callable[[], HostMemory]) -> None:
        self._library = library
        self._memory = memory

    def iou(self, bboxes: Array, gtboxes: Array, mode: str, eps: float, aligned: bool, out: Array) -> None:
        with self._memory() as memory:
            inputs = memory.input(bboxes), memory.input(gtboxes)
            overlap = memory.output(out)
            self._library.iou(*inputs, mode, eps, aligned, overlap, memory.allocate, memory.stream)
            memory.fetch(overlap, out)

    def stack_ball_query(
        self, points: Array, centers: Array, point_counts: Array, center_counts: Array, radius: float, samples: int
    ) -> Array:
        result = np.empty((len(centers), samples), np.int32)
        with self._memory() as memory:
            clouds = memory.input(points), memory.input(centers)
            counts = memory.input(point_counts), memory.input(center_counts)
            indices = memory.output(result)
            self._library.stack_ball_query(*clouds, *counts, radius, samples, indices, memory.allocate, memory.stream)
            memory.fetch(indices, result)
        return result

    def non_max_suppression(
        self,
        boxes: Array,
        scores: Array,
        limit: int,
        iou_threshold: float,
        score_threshold: float | None,
        center_size: bool,
    ) -> Array:
        batches, classes, size = scores.shape
        rows, count = np.empty((batches * classes * min(limit, size), 3), np.int64), np.empty(1, np.int64)
        with self._memory() as memory:
            inputs = memory.input(boxes), memory.input(scores), limit, iou_threshold, score_threshold, center_size
            outputs = memory.output(rows), memory.output(count)
            self._library.non_max_suppression(*inputs, *outputs, memory.allocate, memory.stream)
            return _selected(memory, outputs, rows, count)

    def nms(self, boxes: Array, scores: Array, labels: Array | None, iou_threshold: float, limit: int) -> Array:
        rows, count = np.empty(min(limit, len(scores)), np.int64), np.empty(1, np.int64)
        with self._memory() as memory:
            inputs = memory.input(boxes), memory.input(scores), None if labels is None else memory.input(labels)
            outputs = memory.output(rows), memory.output(count)
            self._library.nms(*inputs, iou_threshold, limit, *outputs, memory.allocate, memory.stream)
            return _selected(memory, outputs, rows, count)


def _selected(memory: HostMemory, outputs: tuple[Tensor, Tensor], rows: Array, count: Array) -> Array:
    memory.fetch(outputs[1], count)
    selected = rows[: count.item()]
    memory.fetch(outputs[0], selected)
    return selected.copy()  # a view would keep the worst case's memory alive
