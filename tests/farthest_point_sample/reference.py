"""Naive statements of farthest point sampling that share no code with the package."""

import numpy as np

from support.common import remembered


@remembered
def farthest_point_sample(xyz, samples, counts=None):
    return _of_each_cloud(_every_index_once, xyz, samples, counts)


@remembered
def pointnet_sample(xyz, samples, counts=None):
    """The loop of PointNet++, mmcv and OpenPCDet, without their cap. It cannot tell a sample from a copy of one."""
    return _of_each_cloud(_as_pointnet, xyz, samples, counts)


@np.errstate(all="ignore")
def _of_each_cloud(sample, xyz, samples, counts):
    if counts is None and xyz.ndim == 2:
        return _of_each_cloud(sample, xyz[None], samples, None)[0]
    if counts is not None:
        xyz = [xyz[end - count : end] for count, end in zip(counts, np.cumsum(counts))]
    rows = np.full((len(xyz), samples), -1, np.int32)
    for row, cloud in zip(rows, xyz):
        (finite,) = np.isfinite(cloud.astype(np.float32)).all(axis=1).nonzero()
        if len(finite):
            row[:] = finite[sample(cloud[finite].T.astype(np.float32, order="C"), samples)]
    return rows


def _as_pointnet(planes, samples):
    squares_from, nearest, chosen = _ruler(planes), np.float32(np.inf), [0]
    while len(chosen) < samples:
        nearest = np.minimum(nearest, squares_from(chosen[-1]))
        chosen.append(nearest.argmax())
    return chosen[:samples]


def _every_index_once(planes, samples):
    squares_from, nearest, chosen = _ruler(planes), np.float32(np.inf), [0]
    while len(chosen) < min(samples, planes.shape[1]):
        nearest = np.minimum(nearest, squares_from(chosen[-1]))
        nearest[chosen[-1]] = -1
        chosen.append(nearest.argmax())
    return (chosen + [0] * samples)[:samples]


def _ruler(planes):
    """Each step has the 24 bits of float32, and any exponent. For ordinary points, float32 itself does that."""
    sizes = abs(planes[planes != 0])
    ordinary = ((sizes > 2.0**-38) & (sizes < 2.0**60)).all()
    planes, rounded = (planes, np.asarray) if ordinary else (planes.astype(np.float64), _to_24_bits)

    def squares_from(index):
        x2, y2, z2 = rounded(np.square(rounded(planes[:, index, None] - planes)))
        return rounded(rounded(x2 + y2) + z2)

    return squares_from


def _to_24_bits(values):
    fractions, exponents = np.frexp(values)
    return np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents)
