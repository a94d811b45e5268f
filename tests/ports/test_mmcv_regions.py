"""mmcv's RoIAlign after `register_mmcv`, against itself over plain stand-ins."""

import itertools
import math

import mmcv.ops
import pytest
from torch.testing import assert_close

import torch
from ports.porting import assert_as_upstream, with_gradients

# Inside, across the border, beyond the map, larger than it, and a point.
ROIS = torch.tensor(
    [
        [1, 2.3, 1.1, 13.2, 9.7],
        [0, -5.1, -3.3, 6.2, 4.9],
        [1, 40, 40, 50, 50],
        [0, -9.3, -7.7, 30.1, 24.3],
        [1, *[5.2] * 4],
    ]
).double()
TURNED = torch.cat([ROIS[:, :3], ROIS[:, 3:] / 2, torch.linspace(-3, 2, 5)[:, None]], 1)
each_option = pytest.mark.parametrize(("ratio", "aligned"), [*itertools.product([0, 2], [False, True])])


def maps():
    return torch.randn(2, 3, 6, 9, dtype=torch.float64, generator=torch.Generator().manual_seed(0)).requires_grad_()


@each_option
def test_upright(ratio, aligned):
    options = (2, 3), 0.5, ratio, "avg", aligned
    assert_as_upstream(mmcv.ops.roi_align, maps(), ROIS, *options, launches=2, atol=1e-12)
    assert_as_upstream(mmcv.ops.RoIAlign(*options), maps(), ROIS, launches=2, atol=1e-12)


@each_option
@pytest.mark.parametrize("clockwise", [False, True])
def test_rotated(ratio, aligned, clockwise):
    options = (2, 3), 0.5, ratio, aligned, clockwise
    assert_as_upstream(mmcv.ops.roi_align_rotated, maps(), TURNED, *options, launches=2, atol=1e-12)
    assert_as_upstream(mmcv.ops.RoIAlignRotated(*options), maps(), TURNED, launches=2, atol=1e-12)


def largest_sample(features, rois, size, scale, ratio, _, aligned):
    def sample(image, x, y):
        grid = torch.tensor([[[[x / 4 - 1, y / 2.5 - 1]]]], dtype=torch.float64)
        value = torch.nn.functional.grid_sample(features[None, image], grid, "bilinear", "border", True).flatten()
        return value * (-1 <= x <= 9 and -1 <= y <= 6)

    out = features.new_zeros(len(rois), 3, *size)
    for (index, row), p, q in itertools.product(enumerate(rois.tolist()), *map(range, size)):
        x0, y0, x1, y1 = (value * scale - aligned / 2 for value in row[1:])
        height, width = (max(side, not aligned) / bins for side, bins in zip((y1 - y0, x1 - x0), size))
        down, across = ((torch.arange(n := ratio or math.ceil(side)).double() + 0.5) / n for side in (height, width))
        places = itertools.product((x0 + (q + across) * width).tolist(), (y0 + (p + down) * height).tolist())
        if samples := [sample(int(row[0]), *place) for place in places]:
            out[index, :, p, q] = torch.stack(samples).max(0).values
    return out


@each_option
def test_the_largest_sample(ratio, aligned):
    arguments = maps(), ROIS, (2, 3), 0.5, ratio, "max", aligned
    assert_close(with_gradients(mmcv.ops.roi_align, *arguments), with_gradients(largest_sample, *arguments))


@pytest.mark.parametrize("mode", ["avg", "max"])
def test_no_regions_and_regions_that_want_a_gradient(mode):
    for rois in ROIS[:0], ROIS.clone().requires_grad_():
        features, layer = maps(), mmcv.ops.RoIAlign(2, pool_mode=mode)
        layer(features, rois).sum().backward()
        assert features.grad.any() == bool(len(rois)) and rois.grad is None
