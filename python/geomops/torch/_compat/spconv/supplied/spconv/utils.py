from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from geomops._ops.voxels import voxelize
from geomops.torch._compat.spconv.supplied.cumm.tensorview import Tensor


@dataclass
class Point2VoxelCPU3d:
    vsize_xyz: Sequence[float]
    coors_range_xyz: Sequence[float]
    num_point_features: int
    max_num_voxels: int
    max_num_points_per_voxel: int

    def point_to_voxel(self, points: Any) -> tuple[Any, ...]:
        """Each voxel's first points, filled up with zeros; its cell as z, y, x; and its number of points."""
        rows = points.numpy_view()
        if rows.shape[1:] != (self.num_point_features,):
            raise ValueError(f"points must have shape (N, {self.num_point_features}), got {rows.shape}")
        limits = self.max_num_points_per_voxel, self.max_num_voxels
        # On the host whatever the default back end, as a DataLoader's workers must not open a card.
        cells, indices, counts = voxelize(
            rows[:, :3], list(self.vsize_xyz), list(self.coors_range_xyz), *limits, backend="cpu"
        )
        voxels = np.pad(rows, [(0, 1), (0, 0)]).take(indices, axis=0)  # -1 reads the row of zeros
        return Tensor(voxels), Tensor(cells[:, 1:]), Tensor(counts)  # the real cumm's would not keep them alive
