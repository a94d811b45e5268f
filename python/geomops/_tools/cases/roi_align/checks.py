"""What `geomops check` tries of RoIAlign."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from geomops import roi_align
from geomops._tools.cases.roi_align.scenes import backward, channels_last, feature_map, regions
from geomops._tools.scenes import Cases, float_types, narrowed


def _both_ways(rng: Generator, name: str, maps: list[Any], rois: Any, size: tuple[int, int], **options: Any) -> Cases:
    yield name, partial(roi_align, maps, rois, size, **options)
    gradient = feature_map(rng, len(rois), maps[0].shape[1], *size).astype(maps[0].dtype)
    last = not maps[0].flags.c_contiguous
    yield f"{name}, backward", partial(backward, gradient, rois, [each.shape for each in maps], last=last, **options)


def _cases(rng: Generator) -> Cases:
    for kind in "upright", "turned":
        rois = regions(rng, 9, 2, 17, 40, kind == "turned")
        for channels in 1, 24, 264:
            features = feature_map(rng, 2, channels, 17, 40)
            yield from _both_ways(rng, f"{kind}, {channels} channels", [features], rois, (3, 5))
            yield from _both_ways(rng, f"{kind}, {channels} channels last", [channels_last(features)], rois, (2, 17))
        for dtype in float_types():
            maps = [narrowed(feature_map(rng, 2, 9, 20 // step, 40 // step), dtype) for step in (1, 2, 4)]
            options = {"spatial_scale": (1, 0.5, 0.25), "levels": np.arange(9) % 3, "sampling_ratio": 2}
            yield from _both_ways(rng, f"{kind}, a pyramid of {dtype}", maps, rois, (7, 7), aligned=False, **options)
    odd = np.array([[0, -1e6, 2, 1e6, 9], [0, 9, 9, 1, 1], [0, 0, 0, np.nan, 9], [0, 3, 3, 3, 3]], np.float32)
    yield from _both_ways(rng, "odd regions", [feature_map(rng, 1, 8, 12, 12)], odd, (2, 2))


_KNOWN = partial(roi_align, np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4), [[0, 0, 0, 4, 4]], 2)
KNOWN_ANSWERS = {"roi_align": (_KNOWN, np.array([[[[2.5, 4.5], [10.5, 12.5]]]], np.float32))}
CHECKS = {"roi_align": _cases}
