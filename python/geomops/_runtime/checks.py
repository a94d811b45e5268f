"""The argument rules that operators share. They see only shapes, type names and scalars, so all places use them."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

Shape = Sequence[int]

FLOAT_TYPES = ("float32", "float16", "bfloat16")
INDEX_TYPES = ("int32", "int64")
MAX_FLOAT32 = 3.4028234663852886e38
MAX_INDEX = 2**31 - 1


def float_type(name: str, dtype: str) -> str:
    """The type of results for coordinates or scores of `dtype`, and the type in which a device gets them."""
    if dtype in FLOAT_TYPES:
        return dtype
    if dtype.startswith(("float", "int", "uint")):
        return "float32"
    raise TypeError(f"{name} must hold real numbers, got {dtype}")


def common_float_type(dtypes: dict[str, str], empty: Sequence[bool]) -> str:
    """The same for several sets of coordinates. An empty set, such as [], goes with any."""
    types = [float_type(name, dtype) for name, dtype in dtypes.items()]
    deciding = {dtype for dtype, vacant in zip(types, empty) if not vacant or all(empty)}
    return deciding.pop() if len(deciding) == 1 else "float32"


def index_type(name: str, dtype: str) -> str:
    """The type in which labels or counts of `dtype` reach a kernel."""
    if dtype in INDEX_TYPES:
        return dtype
    if dtype.startswith(("int", "uint", "bool")):
        return "int64"
    raise TypeError(f"{name} must hold integers, got {dtype}")


def output(shape: Shape, strides: Shape, dtype: str, expected_shape: Shape, expected_dtype: str) -> None:
    """For `out`. Each of its axes must step over all that the finer axes reach."""
    if dtype != expected_dtype:
        raise TypeError(f"out must be {expected_dtype}, like the boxes, got {dtype}")
    if tuple(shape) != tuple(expected_shape):
        raise misshaped("out", str(tuple(expected_shape)), shape)
    reach = 0
    for stride, size in sorted(zip(map(abs, strides), shape)):
        if size > 1 and stride <= reach and 0 not in shape:
            raise ValueError(f"out must not overlap itself, got shape {tuple(shape)} with strides {tuple(strides)}")
        reach += stride * (size - 1)


def real(name: str, value: Any) -> float:
    if type(value) is float:
        return value
    number = _unwrapped(name, value)
    if not hasattr(number, "__float__") or isinstance(number, complex):
        raise TypeError(f"{name} must be a real number, got {value!r}")
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def optional_real(name: str, value: Any) -> float | None:
    """An empty array is how ONNX and the C API leave an input out."""
    if value is None or type(value) is float:
        return value
    if 0 in getattr(value, "shape", ()) or (isinstance(value, (list, tuple)) and not value):
        return None
    return real(name, value)


def integer(name: str, value: Any) -> int:
    if type(value) is int:
        return value
    number = _unwrapped(name, value)
    if not hasattr(number, "__index__"):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    return operator.index(number)


def integers(name: str, values: Any) -> list[int]:
    """Of any collection, or of a single number."""
    values = values.tolist() if hasattr(values, "tolist") else values
    listed = list(values) if isinstance(values, Iterable) else [values]
    if any(isinstance(value, (bool, np.bool_)) for value in listed):
        raise TypeError(f"{name} must hold integers, got a mask of bools")
    return [integer(f"each of {name}", value) for value in listed]


def flag(name: str, value: Any) -> bool:
    if type(value) is bool:
        return value
    number = integer(name, value)
    if number not in (0, 1):
        raise ValueError(f"{name} must be 0 or 1, got {number}")
    return number == 1


def choice(name: str, value: Any, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be {', '.join(map(repr, choices[:-1]))} or {choices[-1]!r}, got {value!r}")
    return value


def at_most(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"{what} must be at most {limit}, got {size}")


def misshaped(name: str, expected: str, shape: Shape) -> ValueError:
    return ValueError(f"{name} must have shape {expected}, got {tuple(shape)}")


def _unwrapped(name: str, value: Any) -> Any:
    """The Python number inside a NumPy scalar, or a one-element array, tensor or list."""
    if isinstance(value, (list, tuple)) and len(value) == 1:
        return _unwrapped(name, value[0])
    if not hasattr(value, "shape"):
        return value
    if math.prod(value.shape) != 1:
        raise ValueError(f"{name} must be a single number, got shape {tuple(value.shape)}")
    if isinstance(value, np.ndarray) and np.ma.is_masked(value):
        raise ValueError(f"{name} must be a number, got a masked element")
    return value.item()
