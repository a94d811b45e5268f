"""What `geomops bench` times of RoIAlign: the heads of a two-stage detector on an 800 x 1344 image."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np
from numpy.random import Generator

import geomops
from geomops._runtime.arrays import Array
from geomops._tools.bench.workload import Call, Convert, Peer, Source, Workload, arrays_of
from geomops._tools.cases.roi_align.scenes import backward, channels_last

HEIGHT, WIDTH = 800, 1344
TOLERANCE = 1e-4  # of the largest value


@dataclass(frozen=True)
class RoiAlign(Workload):
    """Its inputs are large, so they are made only for a call."""

    count: int
    size: int
    last: bool = False
    images: int = 1
    channels: int = 256
    strides: tuple[int, ...] = (4, 8, 16, 32)
    roots: tuple[float, float] = (32, 512)  # of the areas
    aspects: tuple[float, float] = (0.5, 2)  # height over width
    piled: bool = False  # on the image's centre
    turned: bool = False
    ratio: int = 0
    dtype: str = "float32"
    is_backward: bool = False

    def shapes(self) -> list[tuple[int, ...]]:
        return [(self.images, self.channels, HEIGHT // stride, WIDTH // stride) for stride in self.strides]

    def regions(self) -> tuple[Array, Array]:
        """Inside the image, with mmdetection's levels."""
        rng = np.random.default_rng(0)
        ranges = np.log([self.roots, self.aspects])
        roots, aspects = (np.exp(rng.uniform(low, high, self.count)) for low, high in ranges)
        sides = np.minimum(roots[:, None] * aspects[:, None] ** [-0.5, 0.5], [WIDTH, HEIGHT])
        corners = np.where(self.piled, 0.5, rng.random((self.count, 2))) * ([WIDTH, HEIGHT] - sides)
        angles = rng.uniform(-np.pi / 2, np.pi / 2, self.count)
        shape = (corners + sides / 2, sides, angles) if self.turned else (corners, corners + sides)
        rois = np.column_stack([np.arange(self.count) * self.images // self.count, *shape]).astype(np.float32)
        return rois, np.log2(np.sqrt(sides.prod(1)) / 56).clip(0, len(self.strides) - 1).astype(np.int64)

    def inputs(self) -> list[Array]:
        rng = np.random.default_rng(1)
        if self.is_backward:
            return [rng.random((self.count, self.channels, self.size, self.size), np.float32).astype(self.dtype)]
        maps = [rng.random(shape, np.float32).astype(self.dtype, copy=False) for shape in self.shapes()]
        return [*map(channels_last, maps)] if self.last else maps

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        inputs, (rois, levels) = [*map(convert, self.inputs())], map(convert, self.regions())
        scales = [1 / stride for stride in self.strides]
        options: Any = {"spatial_scale": scales, "sampling_ratio": self.ratio, "levels": levels, "backend": backend}
        if self.is_backward:
            return lambda: backward(inputs[0], rois, self.shapes(), last=self.last, **options)
        return lambda: geomops.roi_align(inputs, rois, self.size, **options)

    def enlarged(self, times: int) -> RoiAlign:
        return replace(self, count=self.count * times)

    def bytes_read(self) -> int:
        """Forward, the pixels that have a sample: those to which backward gives a gradient."""
        if self.is_backward:
            return 4 * self.channels * self.count * self.size**2
        gradients = replace(self, channels=1, is_backward=True).call("cpu")()
        return 4 * self.channels * int(sum(map(np.count_nonzero, gradients)))

    @property
    def has_float64_row(self) -> bool:
        """torchvision takes seconds for the others."""
        return self.count <= 100

    def in_float64(self, origin: tuple[float, float]) -> RoiAlign:
        return replace(self, dtype="float64")

    def peers(self) -> dict[str, Peer]:
        return {} if self.turned else {"torchvision": _torchvision}

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        if not self.is_backward:
            theirs, ours = [np.concatenate(theirs)], ours[np.argsort(self.regions()[1], kind="stable")]
        pairs = [*zip(theirs, arrays_of(ours))]
        error = np.max([np.abs(a - b).max() for a, b in pairs]) / max(np.abs(a).max() for a, _ in pairs)
        return None if error <= TOLERANCE else f"by {error:.1e} of the largest value"


def workloads(source: Source) -> Iterator[Workload]:
    boxes, training = RoiAlign("1000 regions 7 x 7", 1000, 7), RoiAlign("1024 regions 7 x 7", 1024, 7, images=2)
    heads = [boxes, RoiAlign("100 regions 14 x 14", 100, 14), replace(training, is_backward=True)]
    tall = [replace(each, name=f"{each.name} tall", aspects=(4, 8)) for each in heads[::2]]
    turned = [replace(each, name=f"{each.name} rotated", turned=True, ratio=2) for each in heads[::2]]  # as mmrotate
    for each in heads + tall + turned:
        name = f"RoIAlign {'backward ' * each.is_backward}{each.name}"
        yield replace(each, name=name)
        yield replace(each, name=f"{name}, channels last", last=True)
    for each in heads[2], turned[1]:
        name = f"RoIAlign backward {each.name} on one pixel, channels last"
        yield replace(each, name=name, last=True, piled=True, roots=(1, 1))
    yield RoiAlign("RoIAlign 64 mask targets 28 x 28", 64, 28, images=64, channels=1, strides=(1,))
    small = RoiAlign("RoIAlign 50 regions 7 x 7, 64 channels", 50, 7, channels=64, strides=(16, 32))
    yield small
    yield replace(small, name=small.name.replace("RoIAlign", "RoIAlign backward"), is_backward=True)


def distorted(rng: Generator) -> Iterator[tuple[Workload, Workload]]:
    usual = RoiAlign("RoIAlign 200 regions 7 x 7, 64 channels", 200, 7, last=True, channels=64, strides=(8, 16, 32))
    changes: dict[str, dict[str, Any]] = {
        "piled": {"piled": True},
        "each the whole image, on the finest map": {"roots": (2000, 2000), "strides": (8,)},
        "float16": {"dtype": "float16"},
    }
    for is_backward in False, True:
        for label, change in changes.items():
            plain = replace(usual, is_backward=is_backward)
            yield plain, replace(plain, name=f"{usual.name}{', backward' * is_backward}, {label}", **change)
    turned = replace(usual, turned=True, ratio=2)
    yield turned, replace(turned, name=f"{usual.name}, rotated, sampling_ratio 8 for 2", ratio=8)
    yield turned, replace(turned, name=f"{usual.name}, rotated, channels first for last", last=False)


def _torchvision(work: RoiAlign) -> Call:
    """A call for each map. Sorting the regions out and the results back, which its users must do, is not timed."""
    torch, _ = import_module("torch"), import_module("torchvision")
    ops, inputs, (rois, levels) = torch.ops.torchvision, [*map(torch.from_numpy, work.inputs())], work.regions()
    calls: list[Any] = []
    for level, (stride, shape) in enumerate(zip(work.strides, work.shapes())):
        chosen = torch.from_numpy(levels == level)
        common = torch.from_numpy(rois.astype(work.dtype))[chosen], 1 / stride, work.size, work.size
        if work.is_backward:
            calls.append((ops._roi_align_backward, inputs[0][chosen], *common, *shape))
        else:
            calls.append((ops.roi_align, inputs[level], *common))
    return lambda: [function(*arguments, work.ratio, True).numpy() for function, *arguments in calls]
