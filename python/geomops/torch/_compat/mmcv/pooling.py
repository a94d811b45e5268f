"""mmcv's RoIPool and deformable RoI pooling, in plain torch.

How much is read depends on the regions' sizes. So each call waits once, and lays out its work on the host.
"""

# mypy: allow-untyped-calls
from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from torch.nn.functional import pad

import torch
from geomops._runtime import checks
from geomops._runtime.untraced import untraced
from geomops.torch._compat import _features
from geomops.torch._compat._arguments import as_pair, require_shapes
from geomops.torch._tensors import widened
from torch import Tensor

_MAX_SAMPLES = 2**24  # in one bin of each region, all together


def roi_pool(input: Tensor, rois: Tensor, output_size: int | Sequence[int], spatial_scale: float = 1.0) -> Tensor:
    """(K, C, height, width): the largest value in each bin, or 0 if it is empty. A region includes its far corner."""
    result: Tensor = untraced(_roi_pool, input, rois, as_pair("output_size", output_size), spatial_scale)
    return result


def deform_roi_pool(
    input: Tensor,
    rois: Tensor,
    offset: Tensor | None,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = 0,
    gamma: float = 0.1,
) -> Tensor:
    """Aligned RoIAlign, with each bin moved by `gamma` times the region's side times `offset` (K, x and y, h, w)."""
    bins, ratio = as_pair("output_size", output_size), checks.integer("sampling_ratio", sampling_ratio)
    result: Tensor = untraced(_deform_roi_pool, input, rois, offset, bins, spatial_scale, ratio, gamma)
    return result


def _on_host(maps: Tensor, rois: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each region's image, its corners, and whether those are finite."""
    require_shapes(input=(maps, "B, C, H, W"), rois=(rois, "K, 5"))
    _features.require_floats(input=maps)
    if torch.jit.is_tracing():
        raise NotImplementedError("RoI pooling cannot be traced: the regions would become constants")
    rois = rois.detach().cpu().to(torch.promote_types(widened(maps[:0]).dtype, rois.dtype))
    strays = rois[:, 0][~((rois[:, 0] >= 0) & (rois[:, 0] < len(maps)))]
    if len(strays):
        raise ValueError(f"the images of rois must be from 0 to {len(maps) - 1}, got {strays[0].item():g}")
    finite = rois.isfinite().all(1, keepdim=True)
    return rois[:, 0].long(), rois[:, 1:].where(finite, 0), finite


def _roi_pool(maps: Tensor, rois: Tensor, bins: tuple[int, int], scale: float) -> Tensor:
    images, corners, finite = _on_host(maps, rois)
    _, channels, height, width = maps.shape
    starts = corners[:, :2] * scale
    sides = (corners[:, 2:] + 1) * scale - starts
    present = finite & ((sides > 0) & sides.isfinite()).all(1, keepdim=True)
    tops, heights = _bins(starts[:, 1:], sides[:, 1:], bins[0], height, present)
    lefts, widths = _bins(starts[:, :1], sides[:, :1], bins[1], width, present)
    # Regions whose largest bins are alike are read together.
    windows = torch.stack([heights.amax(1), widths.amax(1)], dim=1).clamp(min=1)
    order = (windows[:, 0] * (width + 1) + windows[:, 1]).argsort()
    alike = Counter(map(tuple, windows[order].tolist())) or {(1, 1): 0}
    edges = torch.cat([tops + images[:, None] * height, heights, lefts, widths], dim=1)[order].to(maps.device)
    places = order.argsort().to(maps.device)

    table = pad(maps.permute(0, 2, 3, 1).flatten(0, 2), (0, 0, 0, 1))  # the last row is for empty bins
    winners = []
    for (tall, wide), group in zip(alike, edges.split(list(alike.values()))):
        for part in group.split(_features.at_a_time(bins[0] * bins[1] * tall * wide * channels)):
            tops, heights, lefts, widths = part.split([bins[0], bins[0], bins[1], bins[1]], dim=1)
            y, x = _pixels(tops, heights, tall)[:, :, None, :, None], _pixels(lefts, widths, wide)[:, None, :, None]
            rows = torch.where((y < 0) | (x < 0), len(table) - 1, y * width + x).flatten(3).flatten(0, 2)
            values = table.detach().index_select(0, rows.flatten()).view(*rows.shape, channels)
            winners.append(rows.gather(1, values.max(1).indices))
    largest = table.gather(0, torch.cat(winners)).view(len(rois), *bins, channels).index_select(0, places)
    return largest.permute(0, 3, 1, 2).contiguous()


def _bins(starts: Tensor, sides: Tensor, count: int, size: int, present: Tensor) -> tuple[Tensor, Tensor]:
    """The first pixel of each bin along one axis, and its number of pixels, each (K, count)."""
    edges = (torch.arange(count + 1) * (sides / count) + starts).where(present, 0).clamp(0, size)
    firsts = edges[:, :-1].floor().long()
    return firsts, edges[:, 1:].ceil().long() - firsts


def _pixels(firsts: Tensor, counts: Tensor, most: int) -> Tensor:
    """(K, bins, most). A short bin repeats its last pixel, and an empty one has -1."""
    steps = torch.minimum(torch.arange(most, device=firsts.device), counts[..., None] - 1)
    return torch.where(steps < 0, -1, firsts[..., None] + steps)


def _deform_roi_pool(
    maps: Tensor, rois: Tensor, offset: Tensor | None, bins: tuple[int, int], scale: float, ratio: int, gamma: float
) -> Tensor:
    images, corners, finite = _on_host(maps, rois)
    batch, channels, height, width = maps.shape
    if offset is not None and offset.shape != (len(rois), 2, *bins):
        raise checks.misshaped("offset", str((len(rois), 2, *bins)), offset.shape)
    wide = widened(maps)
    owners, samples = _samples(images, corners * scale - 0.5, finite, bins, ratio)
    counts = images[owners].bincount(minlength=batch).tolist()
    owners, samples = owners.to(maps.device), samples.to(wide.dtype).to(maps.device)

    total = wide.new_zeros((len(rois), channels * bins[0] * bins[1]))
    rows, columns = (torch.arange(count, dtype=wide.dtype, device=maps.device) for count in bins)
    step = _features.at_a_time(total.shape[1])
    for image, its_owners, its_samples in zip(wide.unbind(), owners.split(counts), samples.split(counts)):
        for regions, part in zip(its_owners.split(step), its_samples.split(step)):
            first_x, first_y, bin_width, bin_height, share = part[:, :, None, None].unbind(1)
            x, y = first_x + columns * bin_width, first_y + rows[:, None] * bin_height
            if offset is not None:
                dx, dy = offset.index_select(0, regions).to(wide.dtype).unbind(1)
                x, y = x + dx * (bin_width * (gamma * bins[1])), y + dy * (bin_height * (gamma * bins[0]))
            inside = (x >= -1) & (x <= width) & (y >= -1) & (y <= height)
            x, y = (
                each.clamp(0, size - 1).where(inside, _features.OUTSIDE) for each, size in ((x, width), (y, height))
            )
            values = _features.read(image[None], x.flatten(1)[None], y.flatten(1)[None])[0] * share[:, 0]
            values = values.transpose(0, 1).flatten(1)
            total.scatter_add_(0, regions[:, None].expand_as(values), values)
    return total.view(len(rois), channels, *bins).to(maps.dtype)


def _samples(
    images: Tensor, corners: Tensor, finite: Tensor, bins: tuple[int, int], ratio: int
) -> tuple[Tensor, Tensor]:
    """The samples in every region's first bin, by image: their regions, and rows [x, y, bin width, height, weight]."""
    bin_sides = (corners[:, 2:] - corners[:, :2]) / torch.tensor(bins[::-1])
    grids = (torch.full_like(bin_sides, ratio) if ratio > 0 else bin_sides.ceil().clamp(min=0)).where(finite, 0)
    if not (wanted := grids.double().prod(1).sum().item()) <= _MAX_SAMPLES:
        raise ValueError(
            f"rois are too large: a bin of each must take at most {_MAX_SAMPLES} samples, got {wanted:.0f}"
        )
    order = images.argsort(stable=True)
    counts = grids.prod(1).long()[order]
    owners = order.repeat_interleave(counts)
    ranks = torch.arange(len(owners)) - (counts.cumsum(0) - counts).repeat_interleave(counts)
    grids, bin_sides, across = grids[owners], bin_sides[owners], grids[owners, 0].long()
    places = corners[owners, :2] + (torch.stack([ranks % across, ranks // across], dim=1) + 0.5) * bin_sides / grids
    return owners, torch.cat([places, bin_sides, 1 / grids.prod(1, keepdim=True)], dim=1)
