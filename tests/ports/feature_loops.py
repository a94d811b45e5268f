"""Plain loops for mmcv's operators on feature maps. autograd can follow them."""

import math

import numpy as np


def bilinear(image, y, x):
    """(C, H, W) at one position, with zeros around it."""
    total = image.sum((1, 2)) * 0
    for row in math.floor(y.item()) + np.arange(2):
        for column in math.floor(x.item()) + np.arange(2):
            if 0 <= row < image.shape[1] and 0 <= column < image.shape[2]:
                total = total + image[:, row, column] * (1 - (y - row).abs()) * (1 - (x - column).abs())
    return total


def roi_pool(maps, rois, bins, scale):
    result = maps.new_zeros(len(rois), maps.shape[1], *bins)
    for region, row, column in np.ndindex(len(rois), *bins):
        image, *corners = rois[region].tolist()
        x0, y0, x1, y1 = (np.add(corners, [0, 0, 1, 1]) * scale).tolist()
        top, bottom = ((row + step) * ((y1 - y0) / bins[0]) + y0 for step in (0, 1))
        left, right = ((column + step) * ((x1 - x0) / bins[1]) + x0 for step in (0, 1))
        top, bottom, left, right = np.clip([top // 1, -(-bottom // 1), left // 1, -(-right // 1)], 0, None).astype(int)
        window = maps[int(image), :, top:bottom, left:right].flatten(1)
        if x1 > x0 and y1 > y0 and window.numel():
            result[region, :, row, column] = window.max(1).values
    return result


def deform_roi_pool(maps, rois, offset, bins, scale, ratio, gamma):
    result, (height, width) = maps.new_zeros(len(rois), maps.shape[1], *bins), maps.shape[2:]
    for region, row, column in np.ndindex(len(rois), *bins):
        x0, y0, x1, y1 = rois[region, 1:] * scale - 0.5
        down, across = (ratio or max(math.ceil(side / count), 0) for side, count in zip((y1 - y0, x1 - x0), bins))
        dx, dy = gamma * offset[region, :, row, column]
        for i, j in np.ndindex(down, across):
            y = y0 + (y1 - y0) * (dy + (row + (i + 0.5) / down) / bins[0])
            x = x0 + (x1 - x0) * (dx + (column + (j + 0.5) / across) / bins[1])
            if -1 <= y <= height and -1 <= x <= width:
                value = bilinear(maps[int(rois[region, 0])], y.clamp(0, height - 1), x.clamp(0, width - 1))
                result[region, :, row, column] += value / (down * across)
    return result


def carafe(features, masks, size, groups, scale):
    result = features.new_zeros(*features.shape[:2], *masks.shape[2:])
    weights = masks.unflatten(1, (groups, size, size)).repeat_interleave(features.shape[1] // groups, 1)
    for y, x, i, j in np.ndindex(*masks.shape[2:], size, size):
        row, column = y // scale + i - size // 2, x // scale + j - size // 2
        if 0 <= row < features.shape[2] and 0 <= column < features.shape[3]:
            result[..., y, x] += features[..., row, column] * weights[:, :, i, j, y, x]
    return result


def attention(value, shapes, starts, locations, weights):
    result = value.new_zeros(*weights.shape[:3], value.shape[3])
    for at in np.ndindex(weights.shape):
        image, query, head, level, _ = at
        (height, width), (x, y) = shapes[level].tolist(), locations[at]
        maps = value[image, starts[level] :, head][: height * width].T.unflatten(1, (height, width))
        result[image, query, head] += weights[at] * bilinear(maps, y * height - 0.5, x * width - 0.5)
    return result.flatten(2)
