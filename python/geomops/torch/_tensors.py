"""What the other modules need to know about a tensor."""

from __future__ import annotations

from typing import Any

import numpy as np

import torch
from geomops._runtime import arrays, checks
from torch import Tensor

HALF_TYPES = torch.float16, torch.bfloat16
NARROW_TYPES = torch.float32, *HALF_TYPES  # those that are computed in float32


def type_name(tensor: Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def float_type(name: str, tensor: Tensor, *others: Tensor) -> torch.dtype:
    """The type of results for these coordinates or scores."""
    types = {checks.float_type(name, type_name(each)) for each in (tensor, *others)}
    dtype: torch.dtype = getattr(torch, types.pop()) if len(types) == 1 else torch.float32
    return dtype


def working_type(*tensors: Tensor) -> torch.dtype:
    """The type in which the operators compute these coordinates."""
    wide = any(tensor.is_cpu and tensor.dtype not in NARROW_TYPES for tensor in tensors)
    return torch.float64 if wide else torch.float32


def feature_type(features: Tensor) -> torch.dtype:
    """The type of results for these features."""
    return features.dtype if features.dtype in NARROW_TYPES else working_type(features)


def widened(coordinates: Tensor) -> Tensor:
    """In a type that a sum of two does not spoil."""
    least = torch.float32 if coordinates.is_floating_point() else torch.int64
    return coordinates.to(torch.promote_types(coordinates.dtype, least))


def to_array(tensor: Tensor) -> arrays.Array:
    """Shares a CPU tensor's memory, and copies any other's."""
    if tensor.dtype is torch.bfloat16:
        return np.asarray(tensor.view(torch.int16).numpy(force=True).view(arrays.bfloat16()))
    return tensor.numpy(force=True)


def from_array(array: arrays.Array) -> Tensor:
    if arrays.type_name(array.dtype) == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def as_labels(classes: Tensor) -> Tensor:
    """Classes cut from a table of detections are floats. Only their equality matters, so their bits will do."""
    if not classes.is_floating_point():
        return classes
    # Adding zero turns -0.0 into 0.0.
    return (
        (classes + 0.0).view(torch.int64)
        if classes.dtype == torch.float64
        else (classes.float() + 0.0).view(torch.int32)
    )


def empty_selection(like: Tensor, *columns: int) -> Tensor:
    """For tracing: int64 rows whose number depends on the data."""
    return like.new_empty((torch.library.get_ctx().new_dynamic_size(), *columns), dtype=torch.int64)


def empty_padded(like: Tensor, *shape: int | torch.SymInt) -> tuple[Tensor, Tensor]:
    """For tracing: int64 rows and their count."""
    return like.new_empty(shape, dtype=torch.int64), like.new_empty((1,), dtype=torch.int64)


def as_rows(boxes: Any, shape: checks.Shape) -> Any:
    """An array or tensor of boxes, broadcast to (*shape, 4), as (n, 4). It is a view where it can be."""
    if boxes.shape[:-1] != shape:
        boxes = (torch.broadcast_to if isinstance(boxes, Tensor) else np.broadcast_to)(boxes, (*shape, 4))
    return boxes.reshape(-1, 4)


def of_one_rank(*tensors: Tensor) -> list[Tensor]:
    """For a `vmap` rule: keeps the mapped axes first while the other leading dimensions broadcast."""
    rank = max(tensor.dim() for tensor in tensors)
    return [tensor[(slice(None), *[None] * (rank - tensor.dim()))] for tensor in tensors]


def mark_written(tensor: Tensor) -> None:
    """Lets autograd notice, if it saved the old contents, that they are gone."""
    if not tensor.is_inference():
        torch.autograd.graph.increment_version(tensor)


def require_tensors(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, Tensor):
            raise TypeError(f"{name} must be a tensor, got {type(value).__name__}")
