"""Plain stand-ins for the functions of mmcv's compiled extension, under their names and with their arguments."""

import numpy as np
import torchvision  # noqa: F401  # registers its operators
from mmcv.ops.bbox import _bbox_overlaps_cpu

import torch
from farthest_point_sample.reference import pointnet_sample
from nearest_neighbors.reference import nearest_neighbors
from points_in_boxes.reference import first_of, holds
from ports import plain
from roi_align import reference as regions
from rotated import reference as rotated
from stack_ball_query.reference import stack_ball_query


def nms(boxes, scores, *, iou_threshold, offset):
    keep, rest = [], scores.argsort(descending=True, stable=True)
    while len(rest):
        keep.append(rest[0].item())
        overlap = _bbox_overlaps_cpu(boxes[rest[:1]], boxes[rest[1:]], offset=offset)[0]
        rest = rest[1:][~(overlap > torch.tensor(iou_threshold))]
    return torch.tensor(keep, dtype=torch.int64)


def softnms(boxes, scores, dets, *, iou_threshold, sigma, min_score, method, offset):
    overlaps, scores = _bbox_overlaps_cpu(boxes, boxes, offset=offset).numpy(), scores.numpy().copy()
    keep, rest = [], list(range(len(boxes)))
    while rest:
        keep.append(best := max(rest, key=scores.__getitem__))
        rest.remove(best)
        for other, overlap in zip(rest, overlaps[best, rest]):
            if method == 2:
                scores[other] *= np.exp(-(overlap**2) / np.float32(sigma))
            elif overlap >= np.float32(iou_threshold):
                scores[other] *= 1 - overlap if method == 1 else 0
        rest = [other for other in rest if scores[other] >= min_score]
    dets[: len(keep)] = torch.cat([boxes[keep], torch.from_numpy(scores[keep, None])], dim=1)
    return torch.tensor(keep, dtype=torch.int64)


def nms_match(dets, *, iou_threshold):
    matches, groups = (_bbox_overlaps_cpu(dets[:, :4], dets[:, :4]) >= iou_threshold).numpy(), []
    for index in dets[:, 4].argsort(descending=True).tolist():
        if group := next((group for group in groups if matches[group[0], index]), None):
            group.append(index)
        else:
            groups.append([index])
    return groups


def bbox_overlaps(first, second, out, *, mode, aligned, offset):
    out[...] = _bbox_overlaps_cpu(first, second, ("iou", "iof")[mode], aligned, offset)


def stack_ball_query_forward(centers, center_counts, xyz, point_counts, out, *, max_radius, nsample):
    counts = point_counts.tolist(), center_counts.tolist()
    out[...] = torch.from_numpy(stack_ball_query(xyz.numpy().T, centers.numpy(), *counts, max_radius, nsample))


def ball_query_forward(centers, xyz, out, *, b, n, m, min_radius, max_radius, nsample):
    clouds = xyz.detach().numpy().reshape(-1, 3).T, centers.detach().numpy().reshape(-1, 3)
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


def roipoint_pool3d_forward(points, boxes, features, out, empty):
    out[...], empty[...] = plain.pool(points, features, _holds(boxes.detach(), points.detach()), out.shape[2])


def box_iou_rotated(first, second, out, *, mode_flag, aligned):
    """The reference divides by its second set, and mmcv by its first."""
    overlap = (rotated.aligned if aligned else rotated.pairwise)(
        second.numpy(), first.numpy(), ("iou", "iof")[mode_flag]
    )
    out[...] = torch.from_numpy(overlap.T.ravel())


def nms_rotated(dets, scores, order, sorted_dets, labels, threshold, multi_label):
    """As mmcv's NPU kernel. Its others ignore the labels."""
    boxes, scores = dets[:, :5].detach().numpy(), scores.detach().numpy()
    return torch.from_numpy(rotated.nms(boxes, scores, threshold, labels.numpy() if multi_label else None))


def roi_align_forward(maps, rois, out, *_, spatial_scale, sampling_ratio, pool_mode, aligned, **sizes):
    assert pool_mode == 1, "only the mean"
    out[...] = torch.ops.torchvision.roi_align(maps, rois, spatial_scale, *out.shape[2:], sampling_ratio, aligned)


def roi_align_backward(gradient, rois, _y, _x, out, *, spatial_scale, sampling_ratio, aligned, **sizes):
    options = spatial_scale, *gradient.shape[2:], *out.shape, sampling_ratio, aligned
    out[...] = torch.ops.torchvision._roi_align_backward(gradient, rois, *options)


def _turned(rois, clockwise):
    return rois.numpy() * [1, 1, 1, 1, 1, 1 if clockwise else -1]


def roi_align_rotated_forward(maps, rois, out, *, pooled_height, pooled_width, clockwise, **options):
    size = pooled_height, pooled_width
    out[...] = torch.from_numpy(regions.roi_align([maps.detach().numpy()], _turned(rois, clockwise), size, **options))


def roi_align_rotated_backward(gradient, rois, out, *, pooled_height, pooled_width, clockwise, **options):
    found = regions.gradients(gradient.numpy(), [tuple(out.shape)], _turned(rois, clockwise), **options)
    out[...] = torch.from_numpy(found[0])


def iou3d_boxes_overlap_bev_forward(first, second, out):
    out[...] = torch.from_numpy(
        rotated.pairwise(*(boxes.numpy()[:, plain.FROM_ABOVE] for boxes in (first, second)), "overlap")
    )


def iou3d_nms3d_forward(sorted_boxes, keep, count, *, nms_overlap_thresh):
    kept = rotated.nms(sorted_boxes.numpy(), -np.arange(len(keep)), nms_overlap_thresh)
    keep[: len(kept)], count[...] = torch.from_numpy(kept), len(kept)


def iou3d_nms3d_normal_forward(sorted_boxes, keep, count, **options):
    iou3d_nms3d_forward(sorted_boxes * (torch.arange(7) < 6), keep, count, **options)


def furthest_point_sampling_forward(xyz, gaps, out, *, b, n, m):
    out[...] = torch.from_numpy(pointnet_sample(xyz.detach().numpy(), m))


def knn_forward(xyz, centers, indices, squares, *, b, n, m, nsample):
    found = nearest_neighbors(xyz.detach().numpy(), centers.detach().numpy(), nsample)
    squares[...], indices[...] = map(torch.from_numpy, found)
    indices.clamp_(min=0)


def three_nn_forward(targets, sources, squares, indices, **sizes):
    knn_forward(sources, targets, indices, squares, nsample=3, **sizes)


def gather_points_forward(features, indices, out, **sizes):
    for cloud, its_indices in enumerate(indices):
        out[cloud] = features[cloud][:, its_indices]


def gather_points_backward(gradient, indices, out, **sizes):
    for cloud, channel in np.ndindex(out.shape[:2]):
        np.add.at(out.numpy()[cloud, channel], indices.numpy()[cloud].ravel(), gradient.numpy()[cloud, channel].ravel())


group_points_forward, group_points_backward = gather_points_forward, gather_points_backward


def stack_group_points_forward(features, feature_counts, indices, index_counts, out, **sizes):
    out[...] = plain.group_stacked(features, feature_counts, indices, index_counts)


def stack_group_points_backward(gradient, indices, index_counts, feature_counts, out, **sizes):
    starts = (feature_counts.cumsum(0) - feature_counts).repeat_interleave(index_counts)
    for center, sample in np.ndindex(indices.shape):
        out[starts[center] + indices[center, sample]] += gradient[center, :, sample]


def three_interpolate_forward(features, indices, weight, out, **sizes):
    for cloud, table in enumerate(features):
        out[cloud] = plain.interpolate(table.T, indices[cloud], weight[cloud]).T


def three_interpolate_backward(gradient, indices, weight, out, **sizes):
    gather_points_backward(gradient[..., None] * weight.detach()[:, None], indices, out)


def dynamic_voxelize_forward(points, voxel_size, bounds, cells, *, NDim):
    grid = ((bounds[3:] - bounds[:3]) / voxel_size).round().numpy()
    for cell, place in zip(cells.numpy(), np.floor((points.numpy()[:, :3] - bounds.numpy()[:3]) / voxel_size.numpy())):
        cell[:] = place[::-1] if all(place >= 0) and all(place < grid) else -1


def hard_voxelize_forward(points, voxel_size, bounds, voxels, coors, counts, total, *, max_points, max_voxels, **_):
    cells, members = torch.empty(len(points), 3, dtype=torch.int32), {}
    dynamic_voxelize_forward(points, voxel_size, bounds, cells, NDim=3)
    for index, cell in enumerate(map(tuple, cells.tolist())):
        if cell[0] >= 0 and (cell in members or len(members) < max_voxels):
            members.setdefault(cell, []).append(index)
    for voxel, (cell, indices) in enumerate(members.items()):
        count = min(len(indices), max_points)
        voxels[voxel, :count], coors[voxel], counts[voxel] = points[indices[:count]], torch.tensor(cell), count
    total[...] = len(members)
