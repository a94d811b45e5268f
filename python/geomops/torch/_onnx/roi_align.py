"""Upright RoIAlign as one RoiAlign node for each map, which takes opset 16."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from geomops.torch._onnx.nodes import floats, node
from torch import Tensor

_FARTHEST = 2.0**30  # in pixels; a region beyond it gives zeros


def roi_align(
    features: list[Tensor], rois: Tensor, levels: Tensor | None, size: list[int], scales: list[float], *options: Any
) -> Tensor:
    if rois.shape[1] != 5:
        raise NotImplementedError("rotated rois cannot be exported, as ONNX's RoiAlign takes only upright ones")
    if len(scales) != len(features) or (levels is None and len(features) > 1):
        raise ValueError(f"{len(features)} maps need as many numbers in spatial_scale, and levels if they are several")
    rois, pooled = rois.float(), []
    for level, (each, scale) in enumerate(zip(features, scales)):
        own = rois if levels is None else rois.where(levels[:, None] == level, torch.nan)
        pooled.append(_pooled(floats("features", each), own, [*map(int, size)], scale, *options))
    return sum(pooled[1:], pooled[0]).to(features[0].dtype)


def _pooled(features: Tensor, rois: Tensor, size: list[int], scale: float, ratio: int, aligned: bool) -> Tensor:
    """A region that gives zeros is handed to the runtime as a point, which is cheap and cannot trouble it."""
    sound = torch.cat([rois[:, :1], rois[:, 1:] * scale], 1).abs() <= _FARTHEST
    if aligned and ratio <= 0:
        sound = torch.cat([sound, (rois[:, 3:] - rois[:, 1:3]) * scale > 0], 1)
    sound = sound.float().amin(1, keepdim=True) > 0
    rois = rois.where(sound, 0)
    attributes = {
        "output_height": size[0],
        "output_width": size[1],
        "spatial_scale": float(scale),
        "sampling_ratio": max(ratio, 0),
        "coordinate_transformation_mode": "half_pixel" if aligned else "output_half_pixel",
    }
    inputs, shape = (features, rois[:, 1:], rois[:, 0].long()), (rois.shape[0], features.shape[1], *size)
    value = partial(_value, size, [scale], ratio, aligned)
    return node("RoiAlign", inputs, attributes, value, torch.float32, shape).where(sound[..., None, None], 0)


def _value(size: Any, scales: Any, ratio: int, aligned: bool, features: Tensor, corners: Tensor, images: Tensor) -> Any:
    rois = torch.cat([images[:, None].float(), corners], 1)
    return torch.ops.geomops.roi_align([features], rois, None, size, scales, ratio, aligned, None)
