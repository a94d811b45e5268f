"""RoIAlign: a small grid of bins for each region of a feature map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Union, overload

import numpy as np
from numpy.typing import ArrayLike

from geomops._core.roi_align import run
from geomops._ops._arrays import any_tensor, on_arrays
from geomops._runtime.arrays import Array
from geomops._runtime.backends import Backend

if TYPE_CHECKING:
    from torch import Tensor

Size = Union[int, Sequence[int]]
Scales = Union[float, Sequence[float]]


# fmt: off
@overload
def roi_align(features: Tensor | Sequence[Tensor], rois: Tensor | ArrayLike, output_size: Size, *,
              spatial_scale: Scales = ..., sampling_ratio: int = ..., aligned: bool = ...,
              levels: Tensor | ArrayLike | None = ..., backend: Backend = ...) -> Tensor: ...
@overload
def roi_align(features: ArrayLike | Sequence[ArrayLike], rois: ArrayLike, output_size: Size, *,
              spatial_scale: Scales = ..., sampling_ratio: int = ..., aligned: bool = ...,
              levels: ArrayLike | None = ..., backend: Backend = ...) -> Array: ...
# fmt: on
def roi_align(
    features: Any,
    rois: Any,
    output_size: Any,
    *,
    spatial_scale: Any = 1.0,
    sampling_ratio: int = 0,
    aligned: bool = True,
    levels: Any = None,
    backend: Backend = None,
) -> Any:
    """Cuts each region of a feature map into a grid of bins, and gives each bin's mean over some bilinear samples.

    Args:
        features: (B, C, H, W), in any memory layout; or a list of up to 8 such maps, which differ in H and W.
        rois: (K, 5): the image's index, x0, y0, x1, y1. Or (K, 6) for turned regions: the index, the centre's x and y,
            width, height, and the angle in radians from the x axis to the width, towards the y axis.
        output_size: the rows and columns of bins, or one number for both.
        spatial_scale: what turns the regions' unit into a map's pixels. With a list of maps, one for each.
        sampling_ratio: samples along each side of a bin. With 0 or less, the bin's side in pixels, rounded up.
        aligned: whether a pixel's centre is at half a unit. If not, sides are also raised to one pixel.
        levels: (K,) integers: the map of each region. Needed with more than one map.
        backend: as for `iou`.

    Returns:
        (K, C, rows, columns), of the features' type, with a gradient for the features. A region that is not finite
        gives zeros. So does one whose image or map is absent, on a device; the host refuses that.
    """
    maps = list(features) if _is_list_of_maps(features) else [features]
    size = _numbers(output_size)
    if len(size) not in (1, 2):
        raise ValueError(f"output_size must be one number or two, got {len(size)}")
    arguments = maps, rois, levels, (size * 2)[:2], _numbers(spatial_scale), sampling_ratio, aligned
    if any_tensor(*maps, rois, levels):
        from geomops.torch._ops import roi_align as ops

        return ops.roi_align(*arguments, backend)
    return on_arrays(run, backend, *arguments)


def _is_list_of_maps(features: Any) -> bool:
    """Nested lists with four axes are one map."""
    depth = 0
    while isinstance(features, (list, tuple)):
        if not features:
            return depth == 0
        features, depth = features[0], depth + 1
    return depth > 0 and depth + (features.ndim if any_tensor(features) else np.ndim(features)) != 4


def _numbers(value: Any) -> list[Any]:
    is_array = (
        not isinstance(value, (int, float)) and getattr(value, "ndim", 0) > 0
    )  # a traced number has no attributes
    return list(value) if is_array or isinstance(value, (list, tuple)) else [value]
