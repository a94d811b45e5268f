"""A naive statement of IoU that shares no code with the package."""

import numpy as np


def iou(bboxes, gtboxes, mode="iou", eps=0.0, aligned=False):
    eps = np.float32(eps)
    with np.errstate(all="ignore"):
        ax0, ay0, ax1, ay1 = bboxes.astype(np.float32).T[:, :, None]
        gx0, gy0, gx1, gy1 = np.expand_dims(gtboxes.astype(np.float32).T, 2 if aligned else 1)
        area = ((ax1 - ax0) + eps) * ((ay1 - ay0) + eps)
        gt_area = ((gx1 - gx0) + eps) * ((gy1 - gy0) + eps)
        w = np.maximum((np.minimum(ax1, gx1) + eps) - np.maximum(ax0, gx0), np.float32(0))
        h = np.maximum((np.minimum(ay1, gy1) + eps) - np.maximum(ay0, gy0), np.float32(0))
        return (w * h / (gt_area if mode == "iof" else (area + gt_area) - w * h)).astype(bboxes.dtype)


def penalized(bboxes, gtboxes, mode, aligned=False, loss=False, eps=1e-7, weight=None):
    """In float64, from the definitions. CIoU also returns its weight, which a gradient holds constant."""
    with np.errstate(all="ignore"):
        a = bboxes.astype(float)[:, None]
        b = np.expand_dims(gtboxes.astype(float), 1 if aligned else 0)
        sizes = [box[..., 2:] - box[..., :2] for box in (a, b)]
        shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
        union = sizes[0].prod(-1) + sizes[1].prod(-1) - shared
        hull = np.maximum(a[..., 2:], b[..., 2:]) - np.minimum(a[..., :2], b[..., :2])
        hull = hull if loss else hull.clip(0)
        value = iou = shared / (union + eps * loss)
        if mode == "giou":
            value = iou - (hull.prod(-1) - union) / (hull.prod(-1) + eps * loss)
        elif mode != "iou":
            offset = (a[..., :2] + a[..., 2:] - b[..., :2] - b[..., 2:]) / 2
            value = iou - (offset**2).sum(-1) / ((hull**2).sum(-1) + eps)
        if mode == "ciou":
            first, second = (np.arctan(size[..., 0] / size[..., 1]) for size in sizes)
            v = 4 / np.pi**2 * (first - second) ** 2
            weight = v / (1 - iou + v + eps) if weight is None else weight
            value = value - weight * v
        return 1 - value if loss else value, weight


def gradients(bboxes, gtboxes, mode, loss):
    """Of aligned pairs, by central differences: (2, m, 4). No two edges may coincide."""
    sets, step = np.array([bboxes, gtboxes], float), 1e-6
    _, weight = penalized(*sets, mode, True, loss)
    result = np.empty_like(sets)
    for which, column in np.ndindex(2, 4):
        nudge = np.zeros_like(sets)
        nudge[which, :, column] = step
        up, down = (penalized(*each, mode, True, loss, weight=weight)[0] for each in (sets + nudge, sets - nudge))
        result[which, :, column] = (up - down)[:, 0] / (2 * step)
    return result
