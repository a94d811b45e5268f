"""Feature maps and regions for RoIAlign, and its backward kernel on arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from geomops._core.roi_align import run_backward
from geomops._runtime.arrays import Array
from geomops._runtime.backends import Backend, host_place


def channels_last(array: Array) -> Array:
    return np.ascontiguousarray(array.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)


def feature_map(rng: Generator, *shape: int) -> Array:
    return rng.standard_normal(shape, np.float32)


def regions(rng: Generator, count: int, images: int, height: float, width: float, turned: bool = False) -> Array:
    """Of every size up to the map's. Some pass its border."""
    extent = np.array([width, height])
    centers, sides = rng.random((count, 2)) * extent, rng.random((count, 2)) ** 2 * extent + 0.1
    shape = (centers, sides, rng.uniform(-4, 4, count)) if turned else (centers - sides / 2, centers + sides / 2)
    return np.column_stack([rng.integers(images, size=count), *shape]).astype(np.float32)


def backward(
    gradient: Any,
    rois: Any,
    shapes: Sequence[Sequence[int]],
    *,
    last: bool = False,
    spatial_scale: Any = 1.0,
    sampling_ratio: int = 0,
    aligned: bool = True,
    levels: Any = None,
    backend: Backend = None,
) -> tuple[Any, ...]:
    """The gradients of maps of these shapes; with their channels last, if `last`."""
    sizes = [shapes[0][0], *(side for shape in shapes for side in shape[2:])]
    arguments = gradient, rois, levels, sizes, last, np.ravel(spatial_scale).tolist(), sampling_ratio, aligned
    if isinstance(gradient, np.ndarray):
        return tuple(run_backward(host_place(backend), *arguments))
    from geomops.torch._ops.roi_align import roi_align_backward

    return tuple(roi_align_backward(*arguments, backend))
