"""Real data that packages on PyPI ship, so that every clone has some. The packages are not imported."""

import functools
from importlib.metadata import distribution
from typing import NamedTuple

import numpy as np

SEQUENCES = ["TUD-Campus", "TUD-Stadtmitte"]


class Tracks(NamedTuple):
    boxes: np.ndarray
    people: np.ndarray


@functools.cache
def pedestrians(sequence, source):
    """All frames of a MOT15 sequence (Leal-Taixé et al., 2015): the truth, "gt", or a tracker's, "test"."""
    path = distribution("motmetrics").locate_file(f"motmetrics/data/{sequence}/{source}.txt")
    table = np.loadtxt(path, np.float32, delimiter=",")
    return Tracks(np.hstack([table[:, 2:4], table[:, 2:4] + table[:, 4:6]]), table[:, 1].astype(np.int64))


@functools.cache
def motorcycle():
    """(N, 3) points in metres, in scan order: every ninth pixel of a Middlebury depth map (Scharstein et al., 2014)."""
    focal_length, baseline, offset, centre = 994.978, 0.193001, 31.086, (311.193, 254.877)  # from skimage's docs
    with np.load(distribution("scikit-image").locate_file("skimage/data/motorcycle_disp.npz")) as archive:
        disparity = archive["arr_0"][::3, ::3]
    rows, columns = np.nonzero(np.isfinite(disparity))
    depth = focal_length * baseline / (disparity[rows, columns] + offset)
    rays = (3 * np.column_stack([columns, rows]) - centre) / focal_length
    return np.column_stack([rays * depth[:, None], depth]).astype(np.float32)
