"""Lets mmdetection3d's sparse layers load weights in mmcv's layout, (*kernel, in, out), and in spconv's.

That is (out, *kernel, in), except that a pointwise layer has mmcv's order in memory whatever its shape says.
"""

from __future__ import annotations

import importlib
import math
from functools import partialmethod
from typing import Any

import torch
from torch import Tensor

_SPCONVS_VERSION = 2  # which mmdetection3d gives to spconv's modules, and torch saves with them


def load_either_layout(layout: str, module: str) -> None:
    """For that module's layers, whose own layout is "mmcv" or "spconv"."""
    importlib.import_module(module).SparseConvolution._load_from_state_dict = partialmethod(_load, layout)


def _load(layer: Any, layout: str, state: dict[str, Any], prefix: str, metadata: dict[str, Any], *more: Any) -> None:
    saved = state.get(name := f"{prefix}weight")
    if isinstance(saved, Tensor) and _layout_of(name, saved, layer, metadata.get("version")) not in (layout, None):
        state = {**state, name: _converted(name, saved, layer, layout)}
    torch.nn.Module._load_from_state_dict(layer, state, prefix, metadata, *more)


def _layout_of(name: str, saved: Tensor, layer: Any, version: int | None) -> str | None:
    """None for the weight of another layer, which torch reports."""
    kernel, channels = layer.kernel_size, (layer.in_channels, layer.out_channels)
    shapes = {"mmcv": (*kernel, *channels), "spconv": (channels[1], *kernel, channels[0])}
    fitting = [layout for layout, shape in shapes.items() if saved.shape == shape]
    if len(fitting) < 2 or saved.numel() == 1:
        return next(iter(fitting), None)
    if version is None:  # raised, as mmengine would only log an error that is handed to torch
        raise ValueError(f"{name} fits both mmcv's and spconv's layout: load it with its state_dict's _metadata")
    return "spconv" if version == _SPCONVS_VERSION else "mmcv"


def _converted(name: str, saved: Tensor, layer: Any, layout: str) -> Tensor:
    if math.prod(layer.kernel_size) > 1:
        return saved.movedim(-1, 0) if layout == "spconv" else saved.movedim(0, -1)
    if math.prod(layer.stride) > 1 and not layer.subm:
        raise ValueError(f"{name} cannot change its layout: with a kernel of size 1, only spconv heeds the stride")
    return saved.reshape(layer.weight.shape)
