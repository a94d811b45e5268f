"""Upright boxes in NumPy, for the kinds of NMS that run on the host whatever the device."""

# mypy: allow-untyped-calls
from __future__ import annotations

import numpy as np

import torch
from geomops._runtime.arrays import Array
from geomops.torch._tensors import to_array, widened
from torch import Tensor


def reals(tensor: Tensor) -> Array:
    if torch.jit.is_tracing():
        raise NotImplementedError("NMS on the host cannot be traced: its results would become constants")
    host = tensor.detach().cpu()
    return to_array(widened(host) if host.is_floating_point() else host.double())


def box_fields(corners: Array, offset: int) -> Array:
    """A column for each box: its corners, and then its area or volume. One that is not finite meets nothing."""
    inverted = np.repeat(np.array([[1], [-1]], corners.dtype), corners.shape[1] // 2, axis=0)
    low, high = np.split(np.where(np.isfinite(corners).all(1), corners.T, inverted), 2)
    return np.concatenate([low, high, (high - low + offset).prod(0, keepdims=True)])


def overlaps_with(fields: Array, best: int, others: Array, offset: int) -> Array:
    """IoUs, rounded step by step as upstream, but 0 where that has 0/0."""
    box, boxes, axes = fields[:, best, None], fields.take(others, axis=1), len(fields) // 2
    sides = np.minimum(box[axes:-1], boxes[axes:-1]) - np.maximum(box[:axes], boxes[:axes]) + offset
    shared = np.maximum(sides, 0).prod(0)
    return np.asarray(np.divide(shared, box[-1] + boxes[-1] - shared, out=shared, where=shared > 0))
