"""Turns what users hold into NumPy arrays that every back end can read, copying only where it must."""

from __future__ import annotations

import functools
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomops import _checks
from geomops._checks import FLOAT_TYPES, INDEX_TYPES

Array = NDArray[Any]

# Cached, as naming a dtype takes microseconds. A byte-swapped type has a name like ">f4", so it gets converted.
type_name = functools.lru_cache(maxsize=64)(str)

# From here on float32 steps by 1/64 or more: centimetres, on a map in metres.
LARGE_COORDINATE = 2.0**17


def bfloat16() -> np.dtype[Any]:
    import ml_dtypes  # here, as importing it can take a second

    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def coordinates(name: str, value: Any, empty_shape: tuple[int, ...]) -> Array:
    """An empty list, which has no shape to speak of, takes `empty_shape`."""
    array = _as_array(name, value)
    if type_name(array.dtype) in FLOAT_TYPES:
        array = _readable(array)
    else:
        original, array = array, _converted(name, array)
        warn_if_rounded(name, original, stacklevel=4)
    return array.reshape(empty_shape) if array.shape == (0,) else array


def scores(value: Any) -> Array:
    array = _as_array("scores", value)
    return _readable(array) if type_name(array.dtype) in FLOAT_TYPES else _converted("scores", array)


def labels(value: Any) -> Array:
    array = _as_array("labels", value)
    if type_name(array.dtype) in INDEX_TYPES:
        return _readable(array)
    return array.astype(_checks.label_type(array.dtype.name) if array.size else np.int64)


def counts(point_counts: Any, center_counts: Any) -> tuple[Array, Array]:
    points, centers = _as_array("xyz_batch_cnt", point_counts), _as_array("center_xyz_batch_cnt", center_counts)
    if type_name(points.dtype) in INDEX_TYPES and points.dtype == centers.dtype:
        return _readable(points), _readable(centers)
    point_type, center_type = (array.dtype.name if array.size else "int64" for array in (points, centers))
    # A list has no width of its own, so it goes with either.
    untyped = not isinstance(point_counts, np.ndarray) or not isinstance(center_counts, np.ndarray)
    if (untyped or points.size == 0) and {point_type, center_type} == set(INDEX_TYPES):
        point_type = center_type = "int64"
    _checks.count_types(point_type, center_type)
    return points.astype(point_type), centers.astype(center_type)


def is_addressable(array: Array) -> bool:
    """Whether an aclTensor can describe the array where it lies."""
    flags = array.flags
    return flags.aligned and (flags.c_contiguous or min(array.strides) >= 0)


def warn_if_rounded(name: str, array: Array, stacklevel: int = 2) -> None:
    with np.errstate(over="ignore"):
        large = array[(array > LARGE_COORDINATE) | (array < -LARGE_COORDINATE)]
        narrow = large.astype(np.float32)
    rounded = np.flatnonzero(narrow != large)
    if rounded.size:
        example = f"{large[rounded[0]]} becomes {float(narrow[rounded[0]])}"
        warnings.warn(
            f"{name} is {array.dtype.name}, and converting it to float32 rounds large coordinates ({example}); "
            "subtract a common origin from all inputs first",
            stacklevel=stacklevel,
        )


def _as_array(name: str, value: Any) -> Array:
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array: {error}") from None


def _converted(name: str, array: Array) -> Array:
    with np.errstate(over="ignore"):
        return array.astype(_checks.float_type(name, array.dtype.name))


def _readable(array: Array) -> Array:
    return array if is_addressable(array) else array.copy()
