"""Sampling and the searches for neighbours, with the conventions that mmcv and OpenPCDet both have from PointNet++."""

# mypy: allow-untyped-calls
from __future__ import annotations

from torch.nn.functional import pad

import torch
from geomops._runtime import checks
from geomops.torch import _ops
from geomops.torch._compat._arguments import in_type_of, require_shapes
from geomops.torch._compat._features import at_a_time, require_floats
from geomops.torch._tensors import require_tensors, widened
from torch import Tensor

_ONLY_THE_CENTRE = 2.0**-63  # the smallest radius whose square is a normal float32


def sample(xyz: Tensor, samples: int) -> Tensor:
    """int32 (B, samples). A cloud without a finite point gives 0."""
    require_shapes(xyz=(xyz, "B, N, 3"))
    indices: Tensor = _ops.farthest_point_sample.sample_repeating(xyz, samples, None, None)
    return indices.clamp(min=0)


def three_nearest(
    targets: Tensor, sources: Tensor, target_counts: Tensor | None = None, source_counts: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Distances, and int32 indices within the cloud. A missing neighbour is point 0, at an infinite distance."""
    batch = "B, " if target_counts is None else ""
    require_shapes(target=(targets, f"{batch}M, 3"), source=(sources, f"{batch}N, 3"))
    arrays = widened(sources), widened(targets), 3, source_counts, target_counts
    squares, indices = _ops.nearest_neighbors.search(*arrays, True, None)
    return in_type_of(targets, squares.sqrt()), indices.clamp(min=0)  # torch's root, for upstream's last bit


def nearest_features(points: Tensor, centers: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """As `three_nearest`, for any k and any number of columns, in plain torch."""
    require_floats(xyz=points, center_xyz=centers)
    if checks.integer("k", k) < 1:
        raise ValueError(f"k must be positive, got {k}")
    (clouds, size, _), dtype = points.shape, torch.promote_types(points.dtype, centers.dtype)
    nearest = [
        # As a matrix product, the distances of close neighbours would be lost in rounding.
        torch.cdist(part, points.to(dtype), compute_mode="donot_use_mm_for_euclid_dist").topk(
            min(k, size), largest=False
        )
        for part in centers.to(dtype).split(at_a_time(clouds * size), dim=1)
    ]
    distances, indices = (torch.cat(parts, dim=1) for parts in zip(*nearest))
    missing = 0, max(k - size, 0)
    return pad(distances, missing, value=torch.inf), pad(indices.int(), missing)


def dense_query(xyz: Tensor, centers: Tensor, radius: float, samples: int, hollow: float = 0.0) -> Tensor:
    """(B, N, 3) and (B, M, 3) give (B, M, samples). An empty ball is all 0."""
    clouds, balls, _ = centers.shape
    counts = xyz.new_full((clouds,), xyz.shape[1], dtype=torch.int32), xyz.new_full((clouds,), balls, dtype=torch.int32)
    indices = stacked_query(xyz.flatten(0, 1), centers.flatten(0, 1), *counts, radius, samples, hollow)
    return indices.clamp(min=0).view(clouds, balls, indices.shape[1])


def stacked_query(
    xyz: Tensor,
    centers: Tensor,
    point_counts: Tensor,
    center_counts: Tensor,
    radius: float,
    samples: int,
    hollow: float = 0.0,
) -> Tensor:
    """`geomops.stack_ball_query` for points in rows, and for any radius."""
    require_tensors(xyz_batch_cnt=point_counts, center_xyz_batch_cnt=center_counts)
    if xyz.shape[1:] != (3,):
        raise ValueError(f"xyz must have shape (N, 3) where counts are given, got {tuple(xyz.shape)}")
    radius = abs(radius)  # upstream only ever squares it
    if hollow > 0 and hollow >= radius:
        radius, hollow = _ONLY_THE_CENTRE, 0.0
    if radius == 0 or samples == 0:
        empty_balls = xyz.new_zeros((centers.shape[0], samples), dtype=torch.int32)
        empty_balls[:, :1] = -1
        return empty_balls
    arrays = xyz.T, centers, point_counts, center_counts
    indices: Tensor = _ops.stack_ball_query.query(arrays, radius, samples, hollow, None)
    return indices
