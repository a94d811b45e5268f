"""What `geomops bench` times of IoU, and other packages' ways to do it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

import geomops
from geomops._core import iou_loss
from geomops._core._penalized_iou import DEFAULT_EPS
from geomops._core.iou import Mode
from geomops._runtime.arrays import Array
from geomops._runtime.backends import host_place
from geomops._tools.bench.workload import Call, Convert, Peer, Source, Workload
from geomops._tools.scenes import (
    corner_and_size,
    random_boxes,
)

_TORCHVISION = {"iou": "box_iou", "giou": "generalized_box_iou", "diou": "distance_box_iou", "ciou": "complete_box_iou"}


@dataclass(frozen=True)
class Iou(Workload):
    boxes: Array
    others: Array
    aligned: bool = False
    mode: Mode = "iou"
    map_axes: ClassVar = {"boxes": "xyxy", "others": "xyxy"}

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        boxes, others = convert(self.boxes), convert(self.others)
        return lambda: geomops.iou(boxes, others, self.mode, aligned=self.aligned, backend=backend)

    def enlarged(self, times: int) -> Iou:
        others = np.tile(self.others, (times if self.aligned else 1, 1))
        return replace(self, boxes=np.tile(self.boxes, (times, 1)), others=others)

    @property
    def bound_by_writing(self) -> bool:
        return not self.aligned and self.mode == "iou"

    def peers(self) -> dict[str, Peer]:
        if self.mode != "iou":  # the DIoU and CIoU of powerboxes are other measures
            return {"torchvision": _torch_iou} | ({"powerboxes": _powerboxes_iou} if self.mode == "giou" else {})
        return {
            "NumPy": _numpy_iou,
            "torchvision": _torch_iou,
            "powerboxes": _powerboxes_iou,
            "cython-bbox": _cython_bbox,
            "pycocotools": _pycocotools,
        }

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        values = np.asarray(theirs).reshape(ours.shape)
        error = np.abs((1 - values if peer == "powerboxes" else values) - ours).max()
        return None if error < 1e-4 else f"by {error:.2g}"

    def torchvision_call(self, torch: Any, ops: Any) -> Call | None:
        a, b = torch.from_numpy(self.boxes), torch.from_numpy(self.others)
        return (
            partial(getattr(ops, _TORCHVISION[self.mode]), a, b)
            if not self.aligned and len(a) * len(b) <= 10**6
            else None
        )

    def device_peers(self, torch: Any, torch_npu: Any) -> dict[str, Call]:
        if self.mode != "iou":
            return {}
        a, b = torch.tensor(self.boxes).npu(), torch.tensor(self.others).npu()
        if self.aligned:
            return {"torch ops": lambda: _formula(torch, a.T, b.T)}
        return {
            "torch ops": lambda: _formula(torch, a.T[:, :, None], b.T[:, None]),
            "npu_iou": lambda: torch_npu.npu_iou(a, b),
        }


@dataclass(frozen=True)
class Loss(Workload):
    """A training step's share: the summed CIoU loss, and its gradient in the predicted boxes."""

    predicted: Array
    truth: Array
    map_axes: ClassVar = {"predicted": "xyxy", "truth": "xyxy"}

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        if convert is not np.asarray:
            return self._step(import_module("geomops.torch"), convert(self.predicted), convert(self.truth))
        place, pairs = host_place(backend), (self.predicted, self.truth, "ciou", DEFAULT_EPS)
        ones = np.broadcast_to(np.float32(1), (len(self.truth), 1))
        return lambda: (iou_loss.run(place, *pairs), iou_loss.run_backward(place, ones, *pairs, True, True, False)[0])

    def enlarged(self, times: int) -> Loss:
        return replace(self, predicted=np.tile(self.predicted, (times, 1)), truth=np.tile(self.truth, (times, 1)))

    def peers(self) -> dict[str, Peer]:
        return {"torchvision": lambda _: self.torchvision_call(*map(import_module, ("torch", "torchvision.ops")))}

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        error = max(np.abs(got.numpy().reshape(mine.shape) - mine).max() for got, mine in zip(theirs, ours))
        return None if error < 1e-5 else f"by {error:.2g}"

    def torchvision_call(self, torch: Any, ops: Any) -> Call:
        return self._step(ops, torch.from_numpy(self.predicted), torch.from_numpy(self.truth))

    @staticmethod
    def _step(ops: Any, predicted: Any, truth: Any) -> Call:
        def step() -> tuple[Any, Any]:
            leaf = predicted.detach().requires_grad_()
            loss = ops.complete_box_iou_loss(leaf, truth)
            loss.sum().backward()
            return loss.detach(), leaf.grad

        return step


def workloads(source: Source) -> Iterator[Workload]:
    rng = np.random.default_rng(0)

    def boxes(count: int) -> Array:
        return random_boxes(rng, count, 1000, 10, 200)

    for rows, columns in ((100, 100), (1000, 1000), (200_000, 100), (4096, 4096)):
        workload = Iou(f"IoU {rows} x {columns}", boxes(rows), boxes(columns))
        yield workload
        if rows > columns:
            yield Iou(f"IoU {columns} x {rows}", workload.others, workload.boxes)
    many = boxes(1_000_000)
    yield Iou("IoU aligned 1M", many, many + rng.uniform(-4, 4, many.shape).astype(np.float32), aligned=True)
    first, second = boxes(4096), boxes(4096)
    modes: dict[str, Mode] = {"GIoU": "giou", "DIoU": "diou", "CIoU": "ciou"}
    for name, mode in modes.items():
        yield Iou(f"{name} 4096 x 4096", first, second, mode=mode)
    yield Iou("CIoU 200000 x 10", many[:200_000], second[:10], mode="ciou")
    truth = many[:100_000]
    yield Loss("CIoU loss 100000, with backward", truth + rng.uniform(-4, 4, truth.shape).astype(np.float32), truth)
    if tracks := source.load("iou_mot15_tud_stadtmitte"):
        yield Iou("IoU MOT15 951 x 1156", tracks["det_boxes"], tracks["gt_boxes"])


def _formula(arrays: Any, a: Any, b: Any) -> Any:
    """IoU as people write it in NumPy or torch, which is `arrays`. The corners are on the first axis."""
    overlap = (arrays.minimum(a[2], b[2]) - arrays.maximum(a[0], b[0])).clip(0)
    overlap *= (arrays.minimum(a[3], b[3]) - arrays.maximum(a[1], b[1])).clip(0)
    return overlap / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - overlap)


def _numpy_iou(work: Iou) -> Call:
    if work.aligned:
        return lambda: _formula(np, work.boxes.T, work.others.T)
    return lambda: _formula(np, work.boxes.T.copy()[:, :, None], work.others.T.copy()[:, None])


def _torch_iou(work: Iou) -> Call:
    torch, ops = import_module("torch"), import_module("torchvision.ops")
    a, b = torch.from_numpy(work.boxes), torch.from_numpy(work.others)
    return lambda: _formula(torch, a.T, b.T) if work.aligned else getattr(ops, _TORCHVISION[work.mode])(a, b)


def _powerboxes_iou(work: Iou) -> Call | None:
    distance = getattr(import_module("powerboxes"), f"{work.mode}_distance")
    return None if work.aligned else lambda: distance(work.boxes, work.others)


def _cython_bbox(work: Iou) -> Call | None:
    overlaps = import_module("cython_bbox").bbox_overlaps
    a, b = (boxes - np.array([0.0, 0, 1, 1]) for boxes in (work.boxes, work.others))  # it adds 1 to each side
    return None if work.aligned else lambda: overlaps(a, b)


def _pycocotools(work: Iou) -> Call | None:
    iou = import_module("pycocotools.mask").iou
    a, b, crowd = corner_and_size(work.boxes), corner_and_size(work.others), np.zeros(len(work.others), np.uint8)
    return None if work.aligned else lambda: iou(a, b, crowd)
