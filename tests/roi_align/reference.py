"""RoIAlign sample by sample, in float64. tests/torch/test_roi_align.py holds ours to torchvision itself."""

import math

import numpy as np

from support.common import remembered


def _corners(x, y, height, width):
    if not (-1 <= x <= width and -1 <= y <= height):
        return
    x, y = min(max(x, 0), width - 1), min(max(y, 0), height - 1)
    for row in range(math.floor(y), math.ceil(y) + 1):
        for column in range(math.floor(x), math.ceil(x) + 1):
            yield row, column, (1 - abs(y - row)) * (1 - abs(x - column))


def _terms(shapes, rois, size, spatial_scale=1.0, sampling_ratio=0, aligned=True, levels=None):
    """The map, a pixel of it, a bin, and the weight that joins them."""
    for index, (image, *box) in enumerate(np.asarray(rois, float).tolist()):
        level = 0 if levels is None else int(levels[index])
        scale, shift = np.ravel(spatial_scale)[level].item(), 0.5 * aligned
        x0, y0, width, height = (value * scale for value in box[:4])
        turned, angle = len(box) == 5, sum(box[4:])
        width, height = (width, height) if turned else (width - x0, height - y0)
        width, height = (width, height) if aligned else (max(width, 1), max(height, 1))
        down, across = (sampling_ratio or math.ceil(side / bins) for side, bins in zip((height, width), size))
        for p, q, i, j in np.ndindex(*size, max(down, 0), max(across, 0)):
            u = ((q + (j + 0.5) / across) / size[1] - turned / 2) * width
            v = ((p + (i + 0.5) / down) / size[0] - turned / 2) * height
            x = x0 - shift + u * math.cos(angle) - v * math.sin(angle)
            y = y0 - shift + u * math.sin(angle) + v * math.cos(angle)
            for row, column, weight in _corners(x, y, *shapes[level][2:]):
                yield level, np.s_[int(image), :, row, column], np.s_[index, :, p, q], weight / (down * across)


@remembered
def roi_align(maps, rois, size, **options):
    maps = [np.asarray(each, float) for each in maps]
    out = np.zeros((len(rois), maps[0].shape[1], *size))
    for level, pixel, place, weight in _terms([each.shape for each in maps], rois, size, **options):
        out[place] += weight * maps[level][pixel]
    return out


@remembered
def gradients(gradient, shapes, rois, **options):
    maps, gradient = [np.zeros(shape) for shape in shapes], np.asarray(gradient, float)
    for level, pixel, place, weight in _terms(shapes, rois, gradient.shape[2:], **options):
        maps[level][pixel] += weight * gradient[place]
    return maps
