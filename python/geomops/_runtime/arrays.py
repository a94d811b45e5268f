"""Turns what users hold into NumPy arrays that every back end can read, copying only where it must."""

from __future__ import annotations

import ctypes
import functools
import struct
import sys
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Cached, as naming a dtype takes microseconds. A byte-swapped type has a name like ">f4", so it gets converted.
type_name = functools.lru_cache(maxsize=64)(str)

HEADER_OFFSET = object.__basicsize__
"""From `id(array)` to its data pointer, rank, shape and strides, which NumPy's ABI fixes and `cpu` reads."""


def has_the_known_header(array: Array) -> bool:
    """Of an array with one axis."""
    if sys.implementation.name != "cpython":
        return False
    data, rank, shape, strides = struct.unpack("PiPP", ctypes.string_at(id(array) + HEADER_OFFSET, 32))
    if (data, rank) != (array.ctypes.data, 1):
        return False
    return [ctypes.c_ssize_t.from_address(at).value for at in (shape, strides)] == [len(array), array.itemsize]


class Listed(np.ndarray):  # type: ignore[type-arg, unused-ignore]
    """An array that was made of a list. NumPy chose its type, which therefore says nothing of what the caller wants."""


def bfloat16() -> np.dtype[Any]:
    import ml_dtypes  # here, as importing it can take a second

    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def as_array(name: str, value: Any) -> Array:
    if _is_masked(value):
        raise ValueError(f"{name} has masked elements; leave those rows out, or fill them with {name}.filled(...)")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array: {error}") from None
    if array.dtype.kind in "SUMm":
        raise TypeError(f"{name} must hold real numbers, got {array.dtype}")
    if array.dtype != object:
        return array
    # pandas gives its nullable columns, and empty tables, as Python objects.
    for element in array.flat:
        if not isinstance(element, (Real, np.bool_)):
            raise TypeError(f"{name} must hold real numbers, got object {element!r:.40}")
    return np.array(array.tolist()).reshape(array.shape)


def is_addressable(array: Array) -> bool:
    """Whether an aclTensor can describe the array where it lies."""
    flags = array.flags
    return flags.aligned and (flags.c_contiguous or min(array.strides) >= 0)


def converted(array: Array, dtype: str) -> Array:
    array = np.asarray(array)  # no longer `Listed`
    if type_name(array.dtype) == dtype:
        return array if is_addressable(array) else array.copy()
    with np.errstate(over="ignore"):
        return array.astype(dtype)


def _is_masked(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return bool(value) and not isinstance(value[0], (float, int)) and any(map(_is_masked, value))
    return isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value)
