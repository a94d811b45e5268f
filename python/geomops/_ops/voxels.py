"""Voxels: the cells of a grid that hold points."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Union, overload

from numpy.typing import ArrayLike

from geomops._core._voxels import sequence
from geomops._core.voxel_neighbors import run as run_neighbors
from geomops._core.voxel_reduce import run as run_reduce
from geomops._core.voxelize import run as run_voxelize
from geomops._ops._arrays import any_tensor, on_arrays
from geomops._runtime import checks
from geomops._runtime.arrays import Array
from geomops._runtime.backends import Backend

if TYPE_CHECKING:
    from torch import Tensor

Reduction = Literal["mean", "sum", "max"]
Sizes = Union[int, Sequence[int]]


# fmt: off
@overload
def voxelize(xyz: Tensor, voxel_size: ArrayLike, bounds: ArrayLike, max_points: int, max_voxels: int,
             xyz_batch_cnt: Tensor | ArrayLike | None = ..., *, padded: bool = ...,
             backend: Backend = ...) -> tuple[Tensor, ...]: ...
@overload
def voxelize(xyz: ArrayLike, voxel_size: ArrayLike, bounds: ArrayLike, max_points: int, max_voxels: int,
             xyz_batch_cnt: ArrayLike | None = ..., *, padded: bool = ...,
             backend: Backend = ...) -> tuple[Array, ...]: ...
# fmt: on
def voxelize(
    xyz: Any,
    voxel_size: Any,
    bounds: Any,
    max_points: int,
    max_voxels: int,
    xyz_batch_cnt: Any = None,
    *,
    padded: bool = False,
    backend: Backend = None,
) -> Any:
    """Each cloud's first voxels, in the order of their first points, and each voxel's first points.

    Args:
        xyz: (N, 3). A point's cell is floor((point - low) / size). Points off the grid, or not finite, are left out.
        voxel_size: (x, y, z).
        bounds: (x0, y0, z0, x1, y1, z1). The grid has round(extent / size) cells along each axis.
        max_points: the most points of a voxel.
        max_voxels: the most voxels of a cloud.
        xyz_batch_cnt: (B,) integers, the number of points in each cloud, where xyz holds one after another.
        padded: return results whose shapes do not depend on the data, so that a device need not be waited for.
        backend: as for `iou`.

    Returns:
        int32 cells (V, 4), as cloud, z, y, x; indices (V, max_points), which are rows of xyz and then -1; and counts
        (V,) of those rows. If `padded`, each has min(N, B * max_voxels) rows, with -1 or a count of 0 after the
        voxels, and V follows as a (1,) int64.
    """
    grid = sequence("voxel_size", voxel_size, 3), sequence("bounds", bounds, 6)
    if any_tensor(xyz, xyz_batch_cnt):
        from geomops.torch._ops import voxels as ops

        op = ops.voxelize_padded if checks.flag("padded", padded) else ops.voxelize
        return op(xyz, xyz_batch_cnt, *grid, max_points, max_voxels, backend)
    return on_arrays(run_voxelize, backend, xyz, xyz_batch_cnt, *grid, max_points, max_voxels, padded)


# fmt: off
@overload
def voxel_reduce(features: Tensor, cells: Tensor | ArrayLike, reduce: Reduction = ..., *, padded: bool = ...,
                 backend: Backend = ...) -> tuple[Tensor, ...]: ...
@overload
def voxel_reduce(features: ArrayLike, cells: ArrayLike, reduce: Reduction = ..., *, padded: bool = ...,
                 backend: Backend = ...) -> tuple[Array, ...]: ...
# fmt: on
def voxel_reduce(
    features: Any, cells: Any, reduce: Reduction = "mean", *, padded: bool = False, backend: Backend = None
) -> Any:
    """The mean, sum or maximum of the rows of each cell.

    Args:
        features: (N, C).
        cells: (N, 4) integers: cloud, z, y, x. A row with a negative one is left out.
        reduce: "mean", "sum" or "max". Of equal maxima, the lowest row takes the whole gradient.
        padded: return results whose shapes do not depend on the data, so that a device need not be waited for.
        backend: as for `iou`.

    Returns:
        Features (V, C), with a gradient; their int32 cells (V, 4), sorted; and the int32 inverse (N,): each row's
        voxel, or -1. If `padded`, the first two have N rows, with 0 and -1 after the voxels, and V follows as a (1,)
        int64.
    """
    if any_tensor(features, cells):
        from geomops.torch._ops import voxels as ops

        op = ops.voxel_reduce_padded if checks.flag("padded", padded) else ops.voxel_reduce
        results = op(features, cells, reduce, backend)
        return (*results[:3], *results[5:])
    return on_arrays(run_reduce, backend, features, cells, reduce, padded)


# fmt: off
@overload
def voxel_neighbors(cells: Tensor, shape: Sequence[int], kernel_size: Sizes, *, stride: Sizes = ...,
                    padding: Sizes = ..., dilation: Sizes = ..., submanifold: bool = ..., max_output: int | None = ...,
                    padded: bool = ..., backend: Backend = ...) -> tuple[Tensor, ...]: ...
@overload
def voxel_neighbors(cells: ArrayLike, shape: Sequence[int], kernel_size: Sizes, *, stride: Sizes = ...,
                    padding: Sizes = ..., dilation: Sizes = ..., submanifold: bool = ..., max_output: int | None = ...,
                    padded: bool = ..., backend: Backend = ...) -> tuple[Array, ...]: ...
# fmt: on
def voxel_neighbors(
    cells: Any,
    shape: Sequence[int],
    kernel_size: Sizes,
    *,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    submanifold: bool = False,
    max_output: int | None = None,
    padded: bool = False,
    backend: Backend = None,
) -> Any:
    """The table of a sparse convolution. Output cell o reads input cell o * stride - padding + position * dilation.

    Args:
        cells: (N, 4) integers: cloud, z, y, x. A row with a negative one meets nothing.
            Of equal rows, the first is read.
        shape: the grid's (depth, height, width).
        kernel_size: one number, or (z, y, x). So are `stride`, `padding` and `dilation`.
        submanifold: the outputs are the inputs, each under position kernel_size // 2; stride and padding are ignored.
            Otherwise they are all cells that read an input, sorted.
        max_output: the most rows. More output cells raise an error, or if `padded` are cut off.
        padded: return results whose shapes do not depend on the data, so that a device need not be waited for.
        backend: as for `iou`.

    Returns:
        int32 output cells (M, 4), and the int32 table (M, K): the input row under each position of the kernel, x
        fastest, or -1. If `padded`, both have room for every possible output, with -1 after the real ones, and M
        follows as a (1,) int64, which shows a cut by being more than the rows.
    """
    sizes = {"kernel_size": kernel_size, "stride": stride, "padding": padding, "dilation": dilation}
    triples = [sequence("shape", shape, 3), *[_per_axis(name, value) for name, value in sizes.items()]]
    if any_tensor(cells):
        from geomops.torch._ops import voxels as ops

        op = ops.voxel_neighbors_padded if checks.flag("padded", padded) else ops.voxel_neighbors
        return op(cells, *triples, submanifold, max_output, backend)
    return on_arrays(partial(run_neighbors, padded=padded), backend, cells, *triples, submanifold, max_output)


def _per_axis(name: str, value: Any) -> list[Any]:
    several = isinstance(value, (list, tuple)) or (hasattr(value, "shape") and math.prod(value.shape) != 1)
    return sequence(name, value, 3) if several else [value] * 3
