"""A naive statement of the search for nearest neighbours that shares no code with the package."""

import numpy as np

from support.common import remembered


@remembered
@np.errstate(all="ignore")
def nearest_neighbors(xyz, centers, k, point_counts=None, center_counts=None):
    """Squared distances, and indices."""
    shape = *centers.shape[:-1], k
    if point_counts is None:
        point_counts, center_counts = (np.full(array.shape[:-2], array.shape[-2]).ravel() for array in (xyz, centers))
    xyz, centers = xyz.reshape(-1, 3).T.astype(np.float32, order="C"), centers.reshape(-1, 3).astype(np.float32)
    rows = []
    for point_count, center_count in zip(point_counts, center_counts):
        for center in centers[:center_count]:
            x2, y2, z2 = np.square(center[:, None] - xyz[:, :point_count])
            d2 = (x2 + y2) + z2
            found = [(d2[index], index) for index in np.argsort(d2, kind="stable")[:k] if d2[index] < 2.0**126]
            rows += found + [(np.inf, -1)] * (k - len(found))
        xyz, centers = xyz[:, point_count:], centers[center_count:]
    squares, indices = np.reshape(rows, (-1, 2)).T
    return np.float32(squares).reshape(shape), np.int32(indices).reshape(shape)
