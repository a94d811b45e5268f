"""Drop-ins for mmcv's RoIAlign, upright and rotated. As in mmcv, the regions get no gradient."""

# mypy: allow-untyped-calls
from __future__ import annotations

from typing import Any

from torch.nn.modules.utils import _pair

import torch
from geomops._core.roi_align import MOST_BINS
from geomops._runtime import checks
from geomops.torch import _ops
from geomops.torch._compat._arguments import as_boxes, require_shapes
from geomops.torch._compat._regions import EXPORTING
from geomops.torch._tensors import working_type
from torch import Tensor


def roi_align(
    features: Tensor,
    rois: Tensor,
    output_size: Any,
    spatial_scale: float = 1.0,
    sampling_ratio: int = 0,
    pool_mode: str = "avg",
    aligned: bool = True,
) -> Any:
    if torch.onnx.is_in_onnx_export():
        return EXPORTING
    pool = _mean if checks.choice("pool_mode", pool_mode, ("avg", "max")) == "avg" else _largest
    return pool(features, as_boxes("rois", rois, 5).detach(), output_size, spatial_scale, sampling_ratio, aligned)


def roi_align_rotated(
    features: Tensor,
    rois: Tensor,
    output_size: Any,
    spatial_scale: float,
    sampling_ratio: int = 0,
    aligned: bool = True,
    clockwise: bool = False,
) -> Any:
    """Clockwise is from the x axis towards the y axis, as an image's y axis points down."""
    if torch.onnx.is_in_onnx_export():
        return EXPORTING
    rois = as_boxes("rois", rois, 6).detach()
    turned = rois if clockwise else torch.cat([rois[:, :5], -rois[:, 5:]], dim=1)
    return _mean(features, turned, output_size, spatial_scale, sampling_ratio, aligned)


def rotated_layer(self: Any, input: Tensor, rois: Tensor) -> Any:
    """`RoIAlignRotated.forward`, which does not call the function."""
    options = self.output_size, self.spatial_scale, self.sampling_ratio, self.aligned, self.clockwise
    return roi_align_rotated(input, rois, *options)


def _mean(features: Tensor, rois: Tensor, size: Any, scale: float, ratio: int, aligned: bool) -> Tensor:
    require_shapes(input=(features, "B, C, H, W"))
    pooled: Tensor = _ops.roi_align.roi_align([features], rois, None, _pair(size), [scale], ratio, aligned, None)
    return pooled


def _largest(features: Tensor, rois: Tensor, size: Any, scale: float, ratio: int, aligned: bool) -> Tensor:
    """A finer grid with one sample in each bin gives the samples themselves. Adaptive counts cost one wait."""
    rows, columns = _pair(size)

    def pool(some: Tensor, down: int, across: int) -> Tensor:
        if min(down, across) < 1 or not len(some):  # zeros, with a gradient
            return _mean(features, some, size, scale, ratio, aligned)
        checks.at_most(
            "the samples along a region, with pool_mode='max',", max(rows * down, columns * across), MOST_BINS
        )
        samples = _mean(features, some, (rows * down, columns * across), scale, 1, aligned)
        return torch.nn.functional.max_pool2d(samples, (down, across))

    if ratio > 0 or not len(rois):
        return pool(rois, ratio, ratio)
    corners = rois.cpu()[:, 1:].to(working_type(features)) * scale - (0.5 if aligned else 0)
    sides = (corners[:, 2:] - corners[:, :2]).nan_to_num(0, 0, 0).clamp(0 if aligned else 1, 2**31)
    counts = -(-sides.ceil().long() // torch.tensor([columns, rows]))
    kinds, kind_of, sizes = counts.unique(dim=0, return_inverse=True, return_counts=True)
    order = kind_of.argsort(stable=True)
    order, inverse = torch.stack([order, order.argsort()]).to(rois.device)
    groups = rois[order].split(sizes.tolist())
    pooled = torch.cat([pool(group, down, across) for group, (across, down) in zip(groups, kinds.tolist())])
    return pooled[inverse]
