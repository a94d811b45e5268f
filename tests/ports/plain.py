"""Plain loops for what mmcv and OpenPCDet have only as CUDA. autograd can follow them."""

import itertools

import numpy as np

import torch

FROM_ABOVE = [0, 1, 3, 4, 6]


def group_stacked(features, feature_counts, indices, index_counts):
    clouds = zip(features.split(feature_counts.tolist()), indices.split(index_counts.tolist()))
    return torch.stack([cloud[row].T for cloud, rows in clouds for row in rows])


def interpolate(features, indices, weight):
    return sum(features[indices[:, neighbour]] * weight[:, neighbour, None] for neighbour in range(3))


def pool(points, features, inside, samples):
    clouds, _, boxes = inside.shape
    pooled = features.new_zeros(clouds, boxes, samples, 3 + features.shape[2])
    for cloud, box in np.ndindex(clouds, boxes):
        if members := list(itertools.islice(itertools.cycle(np.flatnonzero(inside[cloud, :, box])), samples)):
            pooled[cloud, box] = torch.cat([points[cloud, members], features[cloud, members]], dim=1)
    return pooled, torch.from_numpy(~inside.any(axis=1)).int()


def pool_by_box(boxes, points, features, inside, grid, room, how):
    """A box's z is its centre."""
    members = {}
    for point, box in zip(*np.nonzero(inside)):
        (x, y, z), sides, angle = points[point] - boxes[box, :3], boxes[box, 3:6], boxes[box, 6]
        turned = complex(x, y) * np.exp(-1j * float(angle))
        cell = np.clip((np.array([turned.real, turned.imag, z]) / sides + 0.5) * grid, 0, np.subtract(grid, 1))
        members.setdefault((box, *cell.astype(int)), []).append(point)
    pooled = features.new_zeros(len(boxes), *grid, features.shape[1]) + 0 * features.sum()
    for cell, rows in members.items():
        values = features[rows[: room - 1]]
        pooled[cell] = values.max(0).values if how == "max" else values.mean(0)
    return pooled
