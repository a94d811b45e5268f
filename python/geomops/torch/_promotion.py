"""Result types as in torch's own arithmetic, for the drop-ins whose originals are written in it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable, cast

import numpy as np

import torch
from geomops._runtime import checks
from geomops._runtime.arrays import Array, converted
from geomops._runtime.checks import Shape
from geomops._runtime.place import Judge, Place
from torch import Tensor


def promoted_type(first: Tensor, second: Tensor) -> torch.dtype:
    return torch.float64 if torch.float64 in (first.dtype, second.dtype) else torch.float32


def promoting(run: Callable[..., Any]) -> Callable[..., Any]:
    """Lets a `run` that starts with two sets of boxes take any two types, and return their `promoted_type`."""

    def promoted(place: Place, first: Any, second: Any, *options: Any) -> Any:
        types = {place.type_name(first), place.type_name(second)}
        if types == {"float32"}:
            return run(place, first, second, *options)
        dtype = "float64" if "float64" in types else "float32"
        if place.on_host and dtype == "float64":
            place = cast(Place, _InFloat64(place))
        sets = (
            _cast(each, "float32") if place.type_name(each) in checks.FLOAT_TYPES else each for each in (first, second)
        )
        return _cast(run(place, *sets, *options), dtype)

    return promoted


class _InFloat64:
    """A place on the host, but with float64 coordinates and results."""

    def __init__(self, place: Place) -> None:
        self._place = place

    def __getattr__(self, name: str) -> Any:
        return getattr(self._place, name)

    def coordinates(self, spoils: Judge, **arrays: Array) -> Sequence[Array]:
        for name, array in arrays.items():
            checks.float_type(name, array.dtype.name)
        return [converted(array, "float64") for array in arrays.values()]

    def empty(self, shape: Shape, dtype: str) -> Array:
        return np.empty(shape, np.float64)

    def destination(self, out: Any, shape: Shape, dtype: str, inputs: Sequence[Array]) -> Any:
        return out  # always a part of what `empty` gave


def _cast(array: Any, dtype: str) -> Any:
    return array.to(getattr(torch, dtype)) if isinstance(array, Tensor) else array.astype(dtype, copy=False)
