"""The places for NumPy arrays that stay where they are: the `numpy` and `cpu` back ends."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from geomops._runtime import checks, wide
from geomops._runtime.aclnn import Entry, Library
from geomops._runtime.arrays import Array, Listed, as_array, converted, is_addressable, type_name
from geomops._runtime.checks import Shape
from geomops._runtime.place import Judge

_FLOAT32, _FLOAT64, _INT64 = np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.int64)


class NumpyPlace:
    """Runs each operator's NumPy statement. The other places for NumPy arrays share its conversions."""

    on_host = True

    def array(self, name: str, value: Any, empty_shape: Shape = (0,)) -> Array:
        array: Array = value
        if type(value) not in (np.ndarray, Listed) or value.dtype.hasobject:
            array = as_array(name, value).view(Listed) if isinstance(value, (list, tuple)) else as_array(name, value)
        return array if array.size or array.ndim != 1 else array.reshape(empty_shape)

    def type_name(self, array: Array) -> str:
        return _plain_name(array.dtype)

    def coordinates(self, spoils: Judge, **arrays: Array) -> Sequence[Array]:
        given = [*arrays.values()]
        names = {name: _plain_name(array.dtype) for name, array in arrays.items()}
        dtype = checks.common_float_type(names, [array.size == 0 for array in given])
        filled = [array for array in given if array.size] or given
        deciding = [array for array in filled if type(array) is not Listed] or filled
        if any(_plain_name(array.dtype) not in checks.FLOAT_TYPES for array in deciding):
            return self.wide_coordinates(spoils, arrays)
        return [converted(array, dtype) for array in given]

    def wide_coordinates(self, spoils: Judge, arrays: dict[str, Array]) -> Sequence[Array]:
        return [converted(array, "float64") for array in arrays.values()]

    def read(self, array: Array) -> Array:
        return array

    def floats(self, name: str, array: Array) -> Array:
        return converted(array, checks.float_type(name, _plain_name(array.dtype)))

    def scores(self, array: Array, threshold: float | None) -> tuple[Array, float | None]:
        dtype = _plain_name(array.dtype)
        if checks.float_type("scores", dtype) == dtype:
            return converted(array, dtype), threshold
        return wide.ranked(np.asarray(array), threshold)

    def labels(self, array: Array) -> Array:
        dtype = _plain_name(array.dtype)
        if "float" not in dtype:
            return converted(array, checks.index_type("labels", dtype))
        with np.errstate(invalid="ignore"):
            whole = np.asarray(array).astype(np.int64)
            wrong = array[whole != array]
        if wrong.size:
            raise ValueError(f"labels must be whole numbers within the range of int64, got {wrong[0]}")
        return whole

    def counts(self, totals: Shape, **arrays: Array) -> Sequence[Array]:
        types = set()
        for (name, array), total in zip(arrays.items(), totals):
            types.add(checks.index_type(name, _plain_name(array.dtype)) if array.size else "int64")
            values = array.tolist()
            if values and min(values) < 0:
                raise ValueError(f"{name} must not be negative, got {min(values)}")
            if sum(values) != total:
                raise ValueError(f"{name} must sum to {total}, got {sum(values)}")
        return [converted(array, max(types)) for array in arrays.values()]

    def empty(self, shape: Shape, dtype: str) -> Array:
        return np.empty(shape, dtype)

    def destination(self, out: Any, shape: Shape, dtype: str, inputs: Sequence[Array]) -> Array:
        if not isinstance(out, np.ndarray):
            raise TypeError(f"out must be a NumPy array, got {type(out).__name__}")
        if not out.flags.writeable:
            raise ValueError("out must be writable, got a read-only array")
        checks.output(out.shape, out.strides, type_name(out.dtype), shape, dtype)
        plain = type(out) in (np.ndarray, np.memmap) and is_addressable(out)  # assigning clears a mask
        return out if plain and not any(np.may_share_memory(out, array) for array in inputs) else np.empty(shape, dtype)

    def call(self, entry: Entry, inputs: Sequence[Any], scalars: Sequence[Any], outputs: Sequence[Array]) -> None:
        with np.errstate(all="ignore"):
            entry.statement(*inputs, *scalars, *outputs)

    def select(self, entry: Entry, inputs: Sequence[Any], scalars: Sequence[Any], shape: Shape, padded: bool) -> Any:
        with np.errstate(all="ignore"):
            selected = entry.statement(*inputs, *scalars)
        if not padded:
            return selected
        rows = np.full(shape, -1, np.int64)
        rows[: len(selected)] = selected
        return rows, np.array([len(selected)], np.int64)

    def call_counted(
        self, entry: Entry, inputs: Sequence[Any], scalars: Sequence[Any], outputs: Sequence[Any], whole: int = -1
    ) -> tuple[list[Any], int]:
        count = np.empty(1, _INT64)
        self.call(entry, inputs, scalars, (*outputs, count))
        return cut(outputs, count.item(), whole), count.item()


class CpuPlace(NumpyPlace):
    """Runs the SIMD kernels on the arrays' own memory."""

    def __init__(self, library: Library) -> None:
        self.library = library

    def coordinates(self, spoils: Judge, **arrays: Array) -> Sequence[Array]:
        given = [*arrays.values()]
        dtype = _FLOAT64 if given[0].dtype is _FLOAT64 else _FLOAT32
        for array in given:
            if array.dtype is not dtype or not (array.flags.carray or is_addressable(array)):
                return super().coordinates(spoils, **arrays)
        return given

    def scores(self, array: Array, threshold: float | None) -> tuple[Array, float | None]:
        if (array.dtype is _FLOAT32 or array.dtype is _FLOAT64) and array.flags.carray:
            return array, threshold
        if _plain_name(array.dtype) == "float64":
            return converted(array, "float64"), threshold
        return super().scores(array, threshold)

    def call(self, entry: Entry, inputs: Sequence[Any], scalars: Sequence[Any], outputs: Sequence[Array]) -> None:
        self.library.run(entry, entry.frame_in_place(inputs, scalars, outputs))

    def select(self, entry: Entry, inputs: Sequence[Any], scalars: Sequence[Any], shape: Shape, padded: bool) -> Any:
        rows, count = np.empty(shape, _INT64), np.empty(1, _INT64)
        self.library.run(entry, entry.frame_in_place(inputs, (*scalars, padded), (rows, count)))
        if padded:
            return rows, count
        rows.resize((count.item(), *shape[1:]), refcheck=False)  # a view would keep all the rows alive
        return rows


def cut(outputs: Sequence[Array], rows: int, whole: int) -> list[Array]:
    """In place, as views would keep all the rows alive."""
    for number, array in enumerate(outputs):
        if number != whole and rows < len(array):
            array.resize((rows, *array.shape[1:]), refcheck=False)
    return list(outputs)


@functools.lru_cache(maxsize=64)
def _plain_name(dtype: np.dtype[Any]) -> str:
    """Without the byte order."""
    return dtype.name
