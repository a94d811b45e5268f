"""Where RoIAlign's samples lie, in the steps of op_common/region.h, so that results have the kernels' bits."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from geomops._core._elementary import direction
from geomops._runtime.arrays import Array

FARTHEST = 2.0**30  # pixels. A region that passes it counts as not finite
_FEW_SAMPLES = 64  # of a bin, along one axis


@dataclass(frozen=True)
class Bins:
    """One axis of a region's grid."""

    start: Any
    size: Any  # of a bin
    count: int
    samples: int  # in each bin

    def position(self, bins: Array, samples: Array) -> Array:
        """Within a bin it never falls, as an inverted region's samples are taken backwards."""
        real = self.size.dtype.type
        middle = (self.samples - 1 - samples if self.size < 0 else samples).astype(real) + real(0.5)
        return np.asarray(self.start + bins.astype(real) * self.size + middle * self.size / real(self.samples))

    def within(self, low: float, high: float) -> tuple[Array, Array]:
        """The bin and position of each sample from `low` to `high`. The others cost nothing."""
        first, end = np.zeros(self.count, int), np.full(self.count, self.samples)
        if self.samples > _FEW_SAMPLES:
            first, end = self._count(np.less, low), self._count(np.less_equal, high)
        bins = np.repeat(np.arange(self.count), end - first)
        positions = self.position(bins, np.arange(len(bins)) + (end - (end - first).cumsum())[bins])
        kept = (positions >= low) & (positions <= high)
        return bins[kept], positions[kept]

    def weights(self, size: int) -> tuple[slice, Array]:
        """For an upright region: the pixels that it reads, and each bin's weights for them."""
        bins, positions = self.within(-1, size)
        pixels, fractions = straddle(positions, size)
        first, last = (pixels.min(), pixels.max() + 1) if len(pixels) else (0, 0)
        weights = np.zeros((self.count, last + 1 - first), positions.dtype)
        np.add.at(weights, (bins, pixels + 1 - first), fractions)
        np.add.at(weights, (bins, pixels - first), 1 - fractions)
        return slice(first, last + 1), weights[:, : size - first]

    def _count(self, below: np.ufunc, limit: float) -> Array:
        counts = np.zeros(self.count, int)
        for step in 1 << np.arange(self.samples.bit_length())[::-1]:
            more = np.minimum(counts + step, self.samples)
            counts = np.where(below(self.position(np.arange(self.count), more - 1), limit), more, counts)
        return counts


@dataclass(frozen=True)
class Region:
    """In its map's pixels. A turned one's bins are measured from its centre, along its own sides."""

    x: Bins
    y: Bins
    turn: tuple[Any, Any, Any, Any] | None  # the centre, the cosine and the sine

    @property
    def share(self) -> Any:
        """What turns a bin's sum into its mean. It is never short, so that a mask over half a bin reaches 0.5."""
        real = self.x.size.dtype.type
        samples = real(self.x.samples) * real(self.y.samples)
        share = real(1) / samples
        return share + share * np.finfo(real).eps if share * samples < 1 else share

    def corners(self, height: int, width: int) -> tuple[Array, Array, Array, Array]:
        """For a turned region: the bin, row, column and weight of the pixels around each sample, bin by bin."""
        assert self.turn is not None
        center_x, center_y, cosine, sine = self.turn
        dx, dy, c, s = width / 2 - float(center_x), height / 2 - float(center_y), float(cosine), float(sine)
        slack = 2 + (abs(dx) + abs(dy) + height + width) * 2.0**-19
        along, across = (abs(a) * width / 2 + abs(b) * height / 2 + slack for a, b in ((c, s), (s, c)))
        columns, u = self.x.within(dx * c + dy * s - along, dx * c + dy * s + along)
        rows, v = self.y.within(dy * c - dx * s - across, dy * c - dx * s + across)
        x, y = u * cosine - v[:, None] * sine + center_x, u * sine + v[:, None] * cosine + center_y
        inside = (x >= -1) & (x <= width) & (y >= -1) & (y <= height)
        bins = (rows[:, None] * self.x.count + columns)[inside]
        order = np.argsort(bins, kind="stable")
        (top, down), (left, right) = straddle(y[inside][order], height), straddle(x[inside][order], width)
        vertical, horizontal = (
            np.stack([1 - down, 1 - down, down, down], 1),
            np.stack([1 - right, right, 1 - right, right], 1),
        )
        sample, corner = np.nonzero((vertical > 0) & (horizontal > 0))
        weights = (vertical * horizontal)[sample, corner]
        return bins[order][sample], top[sample] + corner // 2, left[sample] + corner % 2, weights


def describe(row: Array, scale: float, shape: tuple[int, ...], ratio: int, aligned: bool) -> Region | None:
    """`row` is a region without its image, in the working type. None if it has no samples."""
    real = row.dtype.type
    shift, turned = real(0.5 if aligned else 0), len(row) == 5
    first = row[:2] * real(scale) - shift
    sides = row[2:4] * real(scale) if turned else row[2:4] * real(scale) - shift - first
    if not ((np.abs([first, sides]) <= FARTHEST).all() and np.isfinite(row).all()):
        return None
    sides = sides if aligned else np.maximum(sides, real(1))
    # ceil(side / count), in integers, so that no division's rounding decides it.
    x, y = (
        Bins(start, side / real(count), count, ratio if ratio > 0 else -(-math.ceil(side) // count))
        for start, side, count in zip(sides * real(-0.5) if turned else first, sides, shape[::-1])
    )
    if min(x.samples, y.samples) <= 0:
        return None
    if not turned:
        return Region(x, y, None)
    cosine, sine = direction(row[4:])
    return Region(x, y, (first[0], first[1], cosine[0], sine[0]))


def straddle(positions: Array, size: int) -> tuple[Array, Array]:
    """The pixel at or before each position, and the share of the next one."""
    clamped = positions.clip(0, size - 1)
    return clamped.astype(int), clamped - np.floor(clamped)
