"""The place for NumPy arrays that are copied to a device and back: the `sim` and `npu` back ends."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from geomops._runtime import wide
from geomops._runtime.acl import Runtime, Session
from geomops._runtime.aclnn import ACL_TYPES, Entry, Library, Words
from geomops._runtime.arrays import Array
from geomops._runtime.checks import MAX_FLOAT32, Shape
from geomops._runtime.host import NumpyPlace, cut
from geomops._runtime.place import Judge, reserving

# A view goes to the device as it lies, gaps included, unless it spans this many times its own size.
SPARSE_VIEW = 32
LARGEST_COORDINATE = 2.0**62  # on a chip that saturates; no area or squared distance of such overflows


class StagedPlace(NumpyPlace):
    on_host = False

    def __init__(self, library: Library, runtime: Runtime) -> None:
        self.library, self.runtime = library, runtime

    def coordinates(self, spoils: Judge, **arrays: Array) -> Sequence[Array]:
        converted = super().coordinates(spoils, **arrays)
        for name, array in zip(arrays, converted):
            self.require_computable(name, array, LARGEST_COORDINATE)
        return converted

    def floats(self, name: str, array: Array) -> Array:
        return self.require_computable(name, super().floats(name, array), MAX_FLOAT32)

    def scores(self, array: Array, threshold: float | None) -> tuple[Array, float | None]:
        keys, threshold = super().scores(array, threshold)
        return self.require_computable("scores", keys, MAX_FLOAT32), threshold

    def require_computable(self, name: str, array: Array, largest: float) -> Array:
        chip = self.library.chip(self.runtime.chip())
        if chip.saturates and (beyond := array[~(np.abs(array.astype(np.float32, copy=False)) <= largest)]).size:
            raise ValueError(
                f"{name} holds {beyond[0]}, and the {chip.name} has no infinity or NaN; "
                f"leave such rows out, or use a finite value of at most {largest:.1e} in magnitude"
            )
        return array

    def wide_coordinates(self, spoils: Judge, arrays: dict[str, Array]) -> Sequence[Array]:
        return wide.rounded(spoils, arrays)

    def call(self, entry: Entry, inputs: Sequence[Any], scalars: Sequence[Any], outputs: Sequence[Array]) -> None:
        with self.runtime.session() as session:
            blanks = [_blank_like(session, array) for array in outputs]
            self._run(session, entry, inputs, scalars, blanks)
            for array, blank in zip(outputs, blanks):
                _fetch(session, blank, array)

    def select(self, entry: Entry, inputs: Sequence[Any], scalars: Sequence[Any], shape: Shape, padded: bool) -> Any:
        count = np.empty(1, np.int64)
        with reserving(shape[0], MemoryError), self.runtime.session() as session:
            blanks = _blank(session, shape, count.dtype), _blank(session, count.shape, count.dtype)
            self._run(session, entry, inputs, (*scalars, padded), blanks)
            _fetch(session, blanks[1], count)
            rows = np.empty(shape if padded else (count.item(), *shape[1:]), np.int64)
            _fetch(session, blanks[0], rows)
        return (rows, count) if padded else rows

    def call_counted(
        self, entry: Entry, inputs: Sequence[Any], scalars: Sequence[Any], outputs: Sequence[Any], whole: int = -1
    ) -> tuple[list[Any], int]:
        count = np.empty(1, np.int64)
        with self.runtime.session() as session:
            blanks = [_blank_like(session, array) for array in (*outputs, count)]
            self._run(session, entry, inputs, scalars, blanks)
            _fetch(session, blanks[-1], count)
            for array, blank in zip(cut(outputs, count.item(), whole), blanks):
                _fetch(session, blank, array)
        return list(outputs), count.item()

    def launch(self, session: Session, entry: Entry, frame: bytes) -> None:
        self.library.launch(entry, frame, session.allocate, session.stream)

    def _run(
        self, session: Session, entry: Entry, inputs: Sequence[Any], scalars: Sequence[Any], outputs: Sequence[Words]
    ) -> None:
        copies = [None if array is None else _uploaded(session, array) for array in inputs]
        self.launch(session, entry, entry.frame(tuple, copies, scalars, outputs))


def describe(array: Array, address: int) -> Words:
    """The array's layout, at an address on the device."""
    return address, ACL_TYPES[array.dtype.name], array.ndim, *array.shape, *array.strides


def _uploaded(session: Session, array: Array) -> Words:
    last = sum((size - 1) * stride for size, stride in zip(array.shape, array.strides))
    size = last + array.itemsize if array.size else 0
    if size > SPARSE_VIEW * array.nbytes:
        return _uploaded(session, array.copy())
    return describe(array, session.upload(array.ctypes.data, size))


def _blank(session: Session, shape: Shape, dtype: np.dtype[Any]) -> Words:
    size, *strides = (dtype.itemsize * math.prod(shape[axis:]) for axis in range(len(shape) + 1))
    return session.allocate(size), ACL_TYPES[dtype.name], len(shape), *shape, *strides


def _blank_like(session: Session, array: Array) -> Words:
    """Dense. Feature maps whose channels are last stay so."""
    if _has_channels_last(array):
        return describe(array, session.allocate(array.nbytes))
    return _blank(session, array.shape, array.dtype)


def _has_channels_last(array: Array) -> bool:
    return array.ndim == 4 and array.transpose(0, 2, 3, 1).flags.c_contiguous


def _fetch(session: Session, blank: Words, array: Array) -> None:
    """Copies the start of an output into `array`."""
    packed = array if array.flags.c_contiguous or _has_channels_last(array) else np.empty(array.shape, array.dtype)
    session.download(packed.ctypes.data, blank[0], packed.nbytes)
    if packed is not array:
        array[...] = packed
