"""RoIAlign and its gradient: a small grid of bins for each region of a feature map."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from geomops._core._blocks import BLOCK_PAIRS
from geomops._core._features import computable, result_type
from geomops._core._regions import Region, describe
from geomops._runtime import checks, wide
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array, converted
from geomops._runtime.place import Place

MOST_MAPS = 8
MOST_BINS = 4096  # along a side
MOST_RATIO = 1024
LONGEST_SIDE = 2**24


def run(
    place: Place,
    features: Sequence[Any],
    rois: Any,
    levels: Any,
    output_size: Sequence[Any],
    scales: Sequence[Any],
    sampling_ratio: Any,
    aligned: Any,
) -> Any:
    maps = [place.array("features", each) for each in features]
    for each in maps:
        if each.ndim != 4:
            raise checks.misshaped("features", "(B, C, H, W)", each.shape)
        if each.shape[:2] != maps[0].shape[:2]:
            raise checks.misshaped("features", "({}, {}, H, W) in every map".format(*maps[0].shape), each.shape)
        checks.at_most("the channels, rows and columns of features", max(each.shape[1:]), LONGEST_SIDE)
    options = _options(len(maps), scales, sampling_ratio, aligned)
    output_size = [checks.integer("output_size", size) for size in output_size]
    if not all(0 <= size <= MOST_BINS for size in output_size):
        raise ValueError(f"output_size must be from 0 to {MOST_BINS}, got {tuple(output_size)}")

    given, *others = sorted({result_type(place, "features", each) for each in maps})
    if others:
        raise TypeError(f"features must have one type in every map, got {given} and {others[0]}")
    maps = [computable(place, "features", each) for each in maps]
    dtype = place.type_name(maps[0])
    rois, levels = _regions(place, rois, levels, len(maps[0]), len(maps), dtype)
    out = place.empty((len(rois), maps[0].shape[1], *output_size), dtype)
    place.call(forward_entry(len(maps)), (*maps, rois, levels), options, (out,))
    return out if dtype == given else out.astype(given)


def run_backward(
    place: Place,
    gradient: Any,
    rois: Any,
    levels: Any,
    sizes: Sequence[int],
    channels_last: bool,
    scales: Sequence[float],
    sampling_ratio: int,
    aligned: bool,
) -> list[Any]:
    """`sizes` are the number of images, and then each map's height and width."""
    images, *sides = sizes
    if gradient.ndim != 4 or len(gradient) != len(rois):
        raise checks.misshaped("gradient", f"({len(rois)}, C, height, width)", gradient.shape)
    options = _options(len(sides) // 2, scales, sampling_ratio, aligned)
    given, gradient = result_type(place, "gradient", gradient), computable(place, "gradient", gradient)
    channels, dtype = gradient.shape[1], place.type_name(gradient)
    rois, levels = _regions(place, rois, levels, images, len(scales), dtype)
    maps = [
        place.empty((images, height, width, channels), dtype).swapaxes(1, 3).swapaxes(2, 3)
        if channels_last
        else place.empty((images, channels, height, width), dtype)
        for height, width in zip(sides[::2], sides[1::2])
    ]
    place.call(backward_entry(len(maps)), (gradient, rois, levels), options, maps)
    return [each if dtype == given else each.astype(given) for each in maps]


def _options(maps: int, scales: Sequence[Any], sampling_ratio: Any, aligned: Any) -> tuple[Any, ...]:
    if not 1 <= maps <= MOST_MAPS:
        raise ValueError(f"features must hold 1 to {MOST_MAPS} maps, got {maps}")
    if len(scales) != maps:
        raise ValueError(f"spatial_scale must have a number for each of {maps} maps, got {len(scales)}")
    scales = [checks.real("spatial_scale", each) for each in scales]
    if not all(abs(each) <= checks.MAX_FLOAT32 for each in scales):
        raise ValueError(f"spatial_scale must be finite in float32, got {scales}")
    ratio = max(checks.integer("sampling_ratio", sampling_ratio), 0)
    checks.at_most("sampling_ratio", ratio, MOST_RATIO)
    return *scales, ratio, checks.flag("aligned", aligned)


def _regions(place: Place, rois: Any, levels: Any, images: int, maps: int, dtype: str) -> tuple[Any, Any]:
    """The features' type decides the arithmetic: a place on a map is never so large that float32 would spoil it."""
    rois = place.array("rois", rois, (0, 5))
    if rois.shape[1:] not in ((5,), (6,)):
        raise checks.misshaped("rois", "(K, 5) or (K, 6), with the image's index first", rois.shape)
    checks.at_most("the number of rois", len(rois), checks.MAX_INDEX)
    narrow = place.floats("rois", rois)
    rois = converted(rois, "float64") if dtype == "float64" else narrow
    if levels is None and maps > 1:
        raise ValueError(f"levels must say which of the {maps} maps each region is on, got None")
    if levels is not None:
        levels = place.array("levels", levels)
        if levels.shape != (len(rois),):
            raise checks.misshaped("levels", f"({len(rois)},) to match rois", levels.shape)
        if len(rois):
            checks.index_type("levels", place.type_name(levels))
        levels = place.labels(levels)
    if place.on_host:
        _refuse_absent("the image of each of rois", rois[:, 0].astype(float), images)
        if levels is not None:
            _refuse_absent("each of levels", levels, maps)
    return rois, levels


def _refuse_absent(what: str, numbers: Array, count: int) -> None:
    wrong = np.isfinite(numbers) & ((numbers < 0) | (numbers >= count) | (numbers != np.floor(numbers)))
    if wrong.any():
        row = wrong.argmax()
        raise ValueError(f"{what} must be a whole number from 0 to {count - 1}, got {numbers[row]:g} in row {row}")


def forward_statement(count: int, *arguments: Any) -> None:
    """Every sum starts at zero and takes its terms one by one, in this order."""
    maps, (rois, levels, *options, out) = arguments[:count], arguments[count:]
    real = wide.working_type(out)
    out[...] = 0
    for index, level, image, region in _each_region(maps, rois, levels, out, *options):
        pixels = maps[level][image].transpose(1, 2, 0)
        height, width, channels = pixels.shape
        sums = np.zeros((region.y.count, region.x.count, channels), real)
        if region.turn is None:
            (rows, down), (columns, across) = region.y.weights(height), region.x.weights(width)
            strips = np.zeros((len(down), across.shape[1], channels), real)
            _add_product(strips, down, pixels[rows, columns])
            _add_product(sums.swapaxes(0, 1), across, strips.swapaxes(0, 1))
        else:
            for bins, y, x, weights in _in_blocks(region.corners(height, width), channels):
                np.add.at(sums.reshape(-1, channels), bins, pixels[y, x].astype(real) * weights[:, None])
        out[index] = (sums * region.share).transpose(2, 0, 1)


def backward_statement(count: int, gradient: Array, rois: Array, levels: Array | None, *arguments: Any) -> None:
    options, maps = arguments[:-count], arguments[-count:]
    real = wide.working_type(gradient)
    sums = [np.zeros(each.shape, real) for each in maps]
    for index, level, image, region in _each_region(maps, rois, levels, gradient, *options):
        pixels, terms = sums[level][image].transpose(1, 2, 0), gradient[index].transpose(1, 2, 0).astype(real)
        height, width, channels = pixels.shape
        if region.turn is None:
            (rows, down), (columns, across) = region.y.weights(height), region.x.weights(width)
            strips = np.zeros((len(down), across.shape[1], channels), real)
            _add_product(strips.swapaxes(0, 1), across.T, terms.swapaxes(0, 1))
            _add_product(pixels[rows, columns], down.T * region.share, strips)
        else:
            terms = terms.reshape(-1, channels)
            for bins, y, x, weights in _in_blocks(region.corners(height, width), channels):
                np.add.at(pixels, (y, x), terms[bins] * (weights * region.share)[:, None])
    for each, total in zip(maps, sums):
        each[...] = total


def _each_region(
    maps: Sequence[Array], rois: Array, levels: Array | None, bins: Array, *options: Any
) -> Iterator[tuple[int, int, int, Region]]:
    """The index, map and image of those that have samples."""
    *scales, ratio, aligned = options
    for index, row in enumerate(rois.astype(wide.working_type(bins)) if bins.size else ()):
        level, image = 0 if levels is None else int(levels[index]), float(row[0])
        if 0 <= level < len(maps) and image.is_integer() and 0 <= image < len(maps[0]) and maps[level].size:
            region = describe(row[1:], scales[level], bins.shape[2:], ratio, aligned)
            if region is not None:
                yield index, level, int(image), region


def _add_product(sums: Array, weights: Array, terms: Array) -> None:
    """sums += weights @ terms. A term without weight is not read, so a NaN stays where it is."""
    for column in np.flatnonzero(weights.any(axis=0)):
        rows = np.flatnonzero(weights[:, column])
        sums[rows] += weights[rows, column, None, None] * terms[column].astype(sums.dtype)


def _in_blocks(columns: Sequence[Array], channels: int) -> Iterator[list[Array]]:
    step = max(BLOCK_PAIRS // channels, 1)
    for first in range(0, len(columns[0]), step):
        yield [column[first : first + step] for column in columns]


@functools.cache
def forward_entry(maps: int) -> Entry:
    statement = functools.partial(forward_statement, maps)
    return Entry("aclnnGeomRoiAlign", (*[4] * maps, 2, 1), (*[float] * maps, int, bool), (4,), statement, listed=maps)


@functools.cache
def backward_entry(maps: int) -> Entry:
    statement, scalars = functools.partial(backward_statement, maps), (*[float] * maps, int, bool)
    return Entry("aclnnGeomRoiAlignBackward", (4, 2, 1), scalars, [4] * maps, statement, listed=maps)
