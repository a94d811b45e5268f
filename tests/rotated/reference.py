"""Rotated boxes as shapely's polygons, or as Gaussians, in float64."""

import numpy as np
import shapely


def _polygons(boxes, origins):
    x, y, width, height, angle = (boxes[:, None, column] for column in range(5))
    along, across = width * np.array([-0.5, 0.5, 0.5, -0.5]), height * np.array([-0.5, -0.5, 0.5, 0.5])
    cos, sin = np.cos(angle), np.sin(angle)
    xs, ys = x - origins[:, :1] + along * cos - across * sin, y - origins[:, 1:2] + along * sin + across * cos
    return shapely.polygons(np.stack([xs, ys], axis=-1))


def _from_above(boxes):
    return boxes if boxes.shape[1] == 5 else boxes[:, [0, 1, 3, 4, 6]]


def _covariances(boxes):
    cos, sin = np.cos(boxes[:, 4]), np.sin(boxes[:, 4])
    turn = np.stack([cos, -sin, sin, cos], -1).reshape(-1, 2, 2)
    return turn * boxes[:, None, 2:4] ** 2 / 12 @ turn.transpose(0, 2, 1)


def _probiou(first, second, eps=1e-7):
    """As docs/rotated.md defines it."""
    one, other, offset = _covariances(first), _covariances(second), (first - second)[:, :2]
    squared = (offset * np.linalg.solve(one + other, offset[..., None])[..., 0]).sum(1)
    both, each = np.linalg.det(one + other), np.sqrt(np.linalg.det(one) * np.linalg.det(other))
    distance = squared * both / (both + eps) / 4 + np.log(both / (4 * each + eps) + eps) / 2
    return np.where(squared < 68, 1 - np.sqrt(1 - np.exp(-distance.clip(eps, 100)) + eps), 0).clip(0)


def aligned(first, second, mode="iou"):
    """(n,), for boxes with positive sides."""
    first, second = np.asarray(first, np.float64), np.asarray(second, np.float64)
    if mode == "probiou":
        return _probiou(first, second)
    a, b = _from_above(first), _from_above(second)
    near = np.hypot(*(a - b).T[:2]) < (np.hypot(*a.T[2:4]) + np.hypot(*b.T[2:4])) / 2
    shared = np.zeros(len(a))
    # Without a grid, GEOS too gets some pairs with collinear edges wrong.
    pieces = shapely.intersection(_polygons(a[near], b[near]), _polygons(b[near], b[near]), grid_size=1e-11)
    shared[near] = shapely.area(pieces)
    sizes = [boxes[:, boxes.shape[1] // 2 : -1].prod(1) for boxes in (first, second)]
    if first.shape[1] == 7:
        top = np.minimum(first[:, 2] + first[:, 5] / 2, second[:, 2] + second[:, 5] / 2)
        shared *= (top - np.maximum(first[:, 2] - first[:, 5] / 2, second[:, 2] - second[:, 5] / 2)).clip(0)
    return shared / {"iou": sizes[0] + sizes[1] - shared, "iof": sizes[1], "overlap": 1}[mode]


def pairwise(first, second, mode="iou"):
    rows, columns = np.indices((len(first), len(second))).reshape(2, -1)
    return aligned(first[rows], second[columns], mode).reshape(len(first), len(second))


def nms(boxes, scores, threshold, labels=None, overlap="iou", greedy=True):
    """Refuses input in which rounding could decide a pair."""
    boxes, order, alive = _from_above(boxes), np.argsort(-scores, kind="stable"), np.ones(len(boxes), bool)
    for rank, best in enumerate(order):
        if alive[best] or not greedy:
            left = order[rank + 1 :][alive[order[rank + 1 :]]]
            overlaps = pairwise(boxes[[best]], boxes[left], overlap)[0]
            overlaps *= 1 if labels is None else labels[left] == labels[best]
            assert not (np.abs(overlaps - threshold)[overlaps > 0] < 1e-5).any()
            alive[left[overlaps > threshold]] = False
    return order[alive[order]].astype(np.int64)
