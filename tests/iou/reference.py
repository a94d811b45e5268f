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
