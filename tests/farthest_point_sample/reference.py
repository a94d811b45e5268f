"""A naive statement of farthest point sampling that shares no code with the package."""

import numpy as np

from support.common import remembered


@remembered
def farthest_point_sample(xyz, samples, counts=None):
    if counts is not None:
        xyz = [xyz[end - count : end] for count, end in zip(counts, np.cumsum(counts))]
    elif xyz.ndim == 2:
        return _of_one_cloud(xyz, samples)
    return np.array([_of_one_cloud(cloud, samples) for cloud in xyz], np.int32).reshape(len(xyz), samples)


@np.errstate(all="ignore")
def _of_one_cloud(xyz, samples):
    planes = xyz.T.astype(np.float32, order="C")
    nearest = np.where(np.isfinite(planes).all(axis=0), np.float32(1e10), np.float32(-1))
    if not (nearest > 0).any():
        return np.full(samples, -1, np.int32)
    chosen = []
    while len(chosen) < samples:
        chosen.append(nearest.argmax())
        x2, y2, z2 = np.square(planes[:, chosen[-1:]] - planes)
        nearest = np.fmin(nearest, (x2 + y2) + z2)
    return np.int32(chosen)
