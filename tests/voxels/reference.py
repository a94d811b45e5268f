"""The operators on voxels, with a dictionary and a loop."""

import itertools

import numpy as np

from support.common import remembered


def _ints(rows, *columns):
    return np.array(rows, np.int32).reshape(len(rows), *columns)


@remembered
def voxelize(xyz, size, bounds, max_points, max_voxels, counts=None):
    real = np.float64 if xyz.dtype == np.float64 else np.float32
    sides = np.rint(np.subtract(bounds[3:], bounds[:3]) / size)
    with np.errstate(all="ignore"):
        steps = np.floor((xyz.astype(real) - real(bounds[:3])) / real(size))
    clouds = np.repeat(np.arange(len(counts)), counts) if counts is not None else np.zeros(len(xyz), int)
    voxels = {}
    for row in np.flatnonzero(((steps >= 0) & (steps < sides) & (xyz >= real(bounds[:3]))).all(axis=1)).tolist():
        own, cell = voxels.setdefault(clouds[row], {}), tuple(steps[row, ::-1].tolist())
        if cell in own or len(own) < max_voxels:
            own.setdefault(cell, []).append(row)
    cells = [(cloud, *cell) for cloud, own in voxels.items() for cell in own]
    members = [rows[:max_points] for own in voxels.values() for rows in own.values()]
    indices = [rows + [-1] * (max_points - len(rows)) for rows in members]
    return _ints(cells, 4), _ints(indices, max_points), _ints([*map(len, members)])


@remembered
def voxel_reduce(features, cells, reduce="mean"):
    members = {}
    for row, cell in enumerate(map(tuple, cells.tolist())):
        if min(cell) >= 0:
            members.setdefault(cell, []).append(row)
    wide = features.astype(np.float64 if features.dtype == np.float64 else np.float32)
    reduced, inverse = np.empty((len(members), features.shape[1]), wide.dtype), np.full(len(cells), -1, np.int32)
    for voxel, (_, rows) in enumerate(sorted(members.items())):
        with np.errstate(all="ignore"):
            total = wide[rows].max(axis=0) if reduce == "max" else wide[rows].cumsum(axis=0)[-1]
            reduced[voxel], inverse[rows] = total / wide.dtype.type(len(rows) if reduce == "mean" else 1), voxel
    return reduced.astype(features.dtype), _ints(sorted(members), 4), inverse


@remembered
def voxel_neighbors(cells, shape, kernel_size, stride=1, padding=0, dilation=1, submanifold=False):
    kernel, stride, padding, dilation = (np.broadcast_to(each, 3) for each in (kernel_size, stride, padding, dilation))
    if submanifold:
        stride, padding = np.ones(3, int), kernel // 2 * dilation
    depth, height, width = ((shape + 2 * padding - (kernel - 1) * dilation - 1) // stride + 1).tolist()
    shifts = [(position * dilation - padding).tolist() for position in itertools.product(*map(range, kernel))]
    sz, sy, sx = stride.tolist()
    rows = {tuple(cell): row for row, cell in reversed([*enumerate(cells.tolist())]) if min(cell) >= 0}
    if submanifold:
        outputs = [cell if min(cell) >= 0 else [-1] * 4 for cell in cells.tolist()]
    else:
        offsets = ((cloud, z - dz, y - dy, x - dx) for cloud, z, y, x in rows for dz, dy, dx in shifts)
        met = {(c, z // sz, y // sy, x // sx) for c, z, y, x in offsets if not (z % sz or y % sy or x % sx)}
        outputs = sorted((c, z, y, x) for c, z, y, x in met if 0 <= z < depth and 0 <= y < height and 0 <= x < width)
    table = [
        [rows.get((cloud, z * sz + dz, y * sy + dy, x * sx + dx), -1) for dz, dy, dx in shifts]
        for cloud, z, y, x in outputs
    ]
    return _ints(outputs, 4), _ints(table, len(shifts))


def padded(array, rows, value):
    return np.concatenate([array, np.full((max(rows - len(array), 0), *array.shape[1:]), value, array.dtype)])[:rows]
