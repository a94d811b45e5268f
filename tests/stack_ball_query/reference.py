"""A naive statement of ball query that shares no code with the package."""

import numpy as np

from support.common import remembered


@remembered
def stack_ball_query(xyz, centers, point_counts, center_counts, radius, samples, min_radius=0):
    rows = []
    xyz, centers = xyz.astype(np.float32, order="C"), centers.astype(np.float32)
    with np.errstate(all="ignore"):
        for point_count, center_count in zip(point_counts, center_counts):
            for center in centers[:center_count]:
                x2, y2, z2 = np.square(center[:, None] - xyz[:, :point_count])
                d2 = (x2 + y2) + z2
                in_hollow = (d2 > 0) & (d2 < np.square(np.float32(min_radius)))
                hits = np.nonzero((d2 < np.square(np.float32(radius))) & ~in_hollow)[0][:samples].tolist()
                rows.append(hits + hits[:1] * (samples - len(hits)) if hits else [-1] + [0] * (samples - 1))
            xyz, centers = xyz[:, point_count:], centers[center_count:]
    return np.array(rows, np.int32).reshape(-1, samples)
