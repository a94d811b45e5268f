"""Plain stand-ins for the functions of mmcv's compiled extension, under their names and with their arguments."""

import numpy as np
from mmcv.ops.bbox import _bbox_overlaps_cpu

import torch
from points_in_boxes.reference import first_of, holds
from stack_ball_query.reference import stack_ball_query


def nms(boxes, scores, *, iou_threshold, offset):
    keep, rest = [], scores.argsort(descending=True, stable=True)
    while len(rest):
        keep.append(rest[0].item())
        overlap = _bbox_overlaps_cpu(boxes[rest[:1]], boxes[rest[1:]], offset=offset)[0]
        rest = rest[1:][~(overlap > torch.tensor(iou_threshold))]
    return torch.tensor(keep, dtype=torch.int64)


def bbox_overlaps(first, second, out, *, mode, aligned, offset):
    out[...] = _bbox_overlaps_cpu(first, second, ("iou", "iof")[mode], aligned, offset)


def stack_ball_query_forward(centers, center_counts, xyz, point_counts, out, *, max_radius, nsample):
    counts = point_counts.tolist(), center_counts.tolist()
    out[...] = torch.from_numpy(stack_ball_query(xyz.numpy().T, centers.numpy(), *counts, max_radius, nsample))


def ball_query_forward(centers, xyz, out, *, b, n, m, min_radius, max_radius, nsample):
    clouds = xyz.numpy().reshape(-1, 3).T, centers.numpy().reshape(-1, 3)
    rows = stack_ball_query(*clouds, [n] * b, [m] * b, max_radius, nsample, min_radius)
    out[...] = torch.from_numpy(np.maximum(rows, 0)).view_as(out)


def _holds(boxes, points):
    boxes = boxes.numpy().copy()
    boxes[..., 2] += boxes[..., 5] / 2
    return holds(points.numpy(), boxes)


def points_in_boxes_part_forward(boxes, points, out):
    out[...] = torch.from_numpy(first_of(_holds(boxes, points)))


def points_in_boxes_all_forward(boxes, points, out):
    out[...] = torch.from_numpy(_holds(boxes, points))


def points_in_boxes_cpu_forward(boxes, points, out):
    out[...] = torch.from_numpy(_holds(boxes[None], points[None])[0].T)
