"""Drop-ins for RoIAlign in torchvision and mmdetection. `roi_align` keeps to what TorchScript can compile."""

# mypy: allow-untyped-calls
from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Union

from torch.jit.annotations import BroadcastingList2
from torch.nn.modules.utils import _pair

import torch
from geomops._core.roi_align import MOST_MAPS
from geomops.torch import _ops
from geomops.torch._compat._replacing import Declined
from geomops.torch._tensors import require_tensors
from torch import Tensor

EXPORTING = Declined("exporting to ONNX")


def roi_align(
    input: Tensor,
    boxes: Union[Tensor, list[Tensor]],  # noqa: UP007
    output_size: BroadcastingList2[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """The mean of `input` (B, C, H, W) in each bin of each box, as (K, C, height, width).

    `boxes` is (K, 5), the image's index and then corners; or a list with the corners (n, 4) of each image.
    As in torchvision, only `input` gets a gradient.
    """
    if isinstance(boxes, Tensor):
        torch._assert(boxes.dim() == 2 and boxes.size(1) == 5, "boxes must have shape (K, 5)")
        rois = boxes
    else:
        rois = with_images(boxes)
    if not torch.jit.is_scripting():
        require_tensors(input=input)
    size: list[int] = _pair(output_size)
    pooled: Tensor = _ops.roi_align.roi_align(
        [input], rois.detach(), None, size, [spatial_scale], sampling_ratio, aligned, None
    )
    return pooled


def with_images(boxes: list[Tensor]) -> Tensor:
    """One table. A half type could not count far."""
    if not torch.jit.is_scripting():
        torch._assert(isinstance(boxes, (list, tuple)) and len(boxes) > 0, "boxes must be a tensor or a list of them")
    rows: list[Tensor] = []
    for image, corners in enumerate(boxes):
        torch._assert(corners.dim() == 2 and corners.size(1) == 4, "each of boxes must have shape (n, 4)")
        wide = corners.to(torch.promote_types(corners.dtype, torch.float32))
        rows.append(torch.cat([torch.full_like(wide[:, :1], image), wide], dim=1))
    return torch.cat(rows)


def torchvision_forward(
    features: Tensor, rois: Tensor, scale: float, height: int, width: int, ratio: int, aligned: bool
) -> Tensor:
    """The kernel of `torchvision::roi_align`."""
    return roi_align(features, rois, [height, width], scale, ratio, aligned)


def torchvision_backward(gradient: Tensor, rois: Tensor, scale: float, *sizes: Any) -> Any:
    """The kernel of `torchvision::_roi_align_backward`."""
    _, _, images, _, height, width, ratio, aligned = sizes
    shape = [images, height, width]
    return _ops.roi_align.roi_align_backward(gradient, rois, None, shape, False, [scale], ratio, aligned, None)[0]


def torchvision_pyramid(
    x_filtered: list[Tensor], boxes: list[Tensor], output_size: Any, sampling_ratio: int, scales: Any, mapper: Any
) -> Any:
    """What `MultiScaleRoIAlign` calls."""
    if torch.jit.is_tracing() or torch.onnx.is_in_onnx_export():
        return Declined("tracing or exporting to ONNX")
    if scales is None or mapper is None or not 1 < len(x_filtered) <= MOST_MAPS or x_filtered[0].is_quantized:
        return Declined(f"not 2 to {MOST_MAPS} maps of floats")
    return _on_pyramid(x_filtered, with_images(boxes), mapper(boxes), output_size, scales, sampling_ratio, False)


def mmdet_pyramid(self: Any, feats: Sequence[Tensor], rois: Tensor, roi_scale_factor: float | None = None) -> Any:
    """`SingleRoIExtractor.forward`. It leaves the regions in their own type, where mmdetection rounds them to half."""
    if torch.onnx.is_in_onnx_export():
        return EXPORTING
    layers = list(self.roi_layers)[: len(feats)]
    if not 1 < len(feats) == len(layers) <= MOST_MAPS:
        return Declined(f"not 2 to {MOST_MAPS} maps")
    first, *others = (_settings(layer) for layer in layers)
    if first is None or any(other != first for other in others):
        return Declined("not one averaging RoIAlign")
    levels = self.map_roi_levels(rois, len(feats))
    scaled = rois if roi_scale_factor is None else self.roi_rescale(rois, roi_scale_factor)
    size, ratio, aligned = first
    return _on_pyramid(feats, scaled, levels, size, [layer.spatial_scale for layer in layers], ratio, aligned)


def _settings(layer: Any) -> tuple[Any, int, bool] | None:
    is_plain = (type(layer).__module__, type(layer).__name__) == ("mmcv.ops.roi_align", "RoIAlign")
    return (layer.output_size, layer.sampling_ratio, layer.aligned) if is_plain and layer.pool_mode == "avg" else None


def _on_pyramid(maps: Sequence[Tensor], rois: Tensor, levels: Tensor, *options: Any) -> Tensor:
    """A negative area has no root, so the level of such a region is anything. Upstream gives it zeros."""
    sides = rois[:, 3:] - rois[:, 1:3]
    placed = (sides[:, 0] * sides[:, 1] >= 0) & (levels >= 0) & (levels < len(maps))
    rois, levels = rois.detach().masked_fill(~placed[:, None], torch.nan), levels.int().masked_fill(~placed, 0)
    dtype = functools.reduce(torch.promote_types, [each.dtype for each in maps])  # autocast may leave them mixed
    pooled: Tensor = _ops.roi_align.roi_align([each.to(dtype) for each in maps], rois, levels, *options, None)
    return pooled.to(maps[0].dtype)
