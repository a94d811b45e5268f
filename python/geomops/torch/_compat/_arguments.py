"""Checks of upstream's arguments, and the types of its results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import torch
from geomops._runtime import backends, checks
from geomops.torch._tensors import require_tensors, to_array, type_name
from torch import Tensor


def require_shapes(**layouts: tuple[Tensor, str]) -> None:
    """Each tensor comes with its axes, as in "B, N, 3". A letter stands for one size throughout."""
    sizes: dict[str, int] = {}
    for name, (tensor, layout) in layouts.items():
        require_tensors(**{name: tensor})
        axes = layout.split(", ")
        expected = [int(axis) if axis.isdigit() else sizes.get(axis, axis) for axis in axes]
        fits = (isinstance(wanted, str) or wanted == size for wanted, size in zip(expected, tensor.shape))
        if tensor.dim() != len(axes) or not all(fits):
            raise checks.misshaped(name, f"({', '.join(map(str, expected))})", tensor.shape)
        sizes.update(zip(axes, tensor.shape))


def require_counts(**totals: tuple[Tensor, int]) -> None:
    """Each tensor holds a count per cloud, and comes with their total, which only the host can check without a wait."""
    require_shapes(**{name: (counts, "B") for name, (counts, _) in totals.items()})
    for name, (counts, total) in totals.items():
        checks.index_type(name, type_name(counts))
        if counts.is_cpu and not torch.compiler.is_compiling():
            backends.host_place("numpy").counts((total,), **{name: to_array(counts)})


def require_indices(name: str, indices: Tensor, size: int) -> None:
    """Integers from 0 to below `size`, which only the host can check without a wait."""
    checks.index_type(name, type_name(indices))
    if not indices.is_cpu:
        return
    if torch.compiler.is_compiling():
        torch._assert_async(((indices >= 0) & (indices.long() < size)).all(), f"{name} are out of range")
    elif (values := to_array(indices)).size and not 0 <= values.min() <= values.max() < size:
        stray = values.min() if values.min() < 0 else values.max()
        raise ValueError(f"{name} must be from 0 to {size - 1}, got {stray}")


def require_offset(offset: int) -> None:
    if offset not in (0, 1):
        raise ValueError(f"offset must be 0 or 1, got {offset!r}")


def as_pair(name: str, sizes: int | Sequence[int], least: int = 1) -> tuple[int, int]:
    """For height and width."""
    pair = checks.integers(name, sizes)
    if len(pair) not in (1, 2) or min(pair) < least:
        raise ValueError(f"{name} must be one or two integers of at least {least}, got {sizes}")
    return pair[0], pair[-1]


def as_tensor(value: Any) -> Any:
    """For the functions that take NumPy arrays too. A copy, as torch cannot share every view."""
    return torch.from_numpy(value.copy()) if isinstance(value, np.ndarray) else value


def as_boxes(name: str, boxes: Tensor, columns: int) -> Tensor:
    """(n, columns). Upstream lets "no boxes" have any shape, such as that of `torch.tensor([])`."""
    require_tensors(**{name: boxes})
    if boxes.shape[1:] == (columns,):
        return boxes
    if boxes.shape[:1] != (0,):
        raise checks.misshaped(name, f"(n, {columns})", boxes.shape)
    return boxes.reshape(0, columns)


def in_type_of(coordinates: Tensor, result: Tensor) -> Tensor:
    """Upstream allocates a result like its input. Integers would cut it short, so they give float32."""
    return result.to(coordinates.dtype if coordinates.is_floating_point() else torch.float32)


def as_threshold(value: object) -> float:
    """Upstream's kernels take it as a float32."""
    return float(np.float32(checks.real("iou_threshold", value)))
