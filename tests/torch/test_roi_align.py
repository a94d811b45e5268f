"""RoIAlign on tensors, against torchvision. test_register.py has the calls that arrive through torchvision."""

import numpy as np
import pytest
import torchvision
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

import geomops
import torch
from geomops._tools.cases.roi_align.scenes import regions
from geomops.torch import roi_align

ROIS = torch.tensor([[1, 0.3, 1.1, 5.2, 3.7], [0, -2.1, -1.3, 3.2, 4.9], [1, 2, 2, 2, 2]])


def leaf(*shape, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(dtype).requires_grad_()


def both_ways(function, features, *arguments):
    out = function(features, *arguments)
    return out, *torch.autograd.grad(out, features, leaf(*out.shape, dtype=out.dtype))


@pytest.mark.parametrize("ratio", [-1, 2])
@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.backends("numpy", "cpu", "sim")
def test_at_most_twice_as_far_from_float64_as_torchvisions_float32(backend, rng, aligned, ratio):
    rois, options = torch.from_numpy(regions(rng, 20, 2, 160, 1344)), (7, 0.25, ratio, aligned)
    exact = both_ways(torchvision.ops.roi_align, leaf(2, 8, 40, 336, dtype=torch.float64), rois.double(), *options)
    ours, theirs = (both_ways(f, leaf(2, 8, 40, 336), rois, *options) for f in (roi_align, torchvision.ops.roi_align))
    for our, their, true in zip(ours, theirs, exact):
        assert (our - true).abs().max() <= min(2 * (their - true).abs().max(), 1e-4 * true.abs().max())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("prepare", [lambda function: function, torch.jit.script], ids=["eager", "script"])
def test_the_drop_in_takes_what_torchvision_takes(prepare):
    features, ours = leaf(2, 3, 5, 6), prepare(roi_align)
    for boxes in ROIS, ROIS[:0], [ROIS[:2, 1:], ROIS[2:, 1:]], [ROIS[:0, 1:], ROIS[:, 1:]]:
        for options in (2,), ((3, 1), 0.5), ([1, 2], 2.0, 3, True):
            assert_close(*(both_ways(f, features, boxes, *options) for f in (ours, torchvision.ops.roi_align)))
    for boxes in ROIS[:, 1:], [ROIS]:
        with pytest.raises((AssertionError, torch.jit.Error), match="boxes must have shape"):
            ours(features, boxes, 2)


def test_images_are_counted_past_what_a_half_type_holds():
    features = torch.arange(300.0).view(-1, 1, 1, 1)
    assert torch.equal(roi_align(features, [torch.tensor([[0, 0, 1, 1]]).bfloat16()] * 300, 1), features)


@pytest.mark.parametrize("turned", [False, True])
def test_derivatives_of_every_kind(turned):
    rois = torch.cat([ROIS, torch.ones(3, 1)], 1) if turned else ROIS

    def pool(*maps):
        return geomops.roi_align(maps, rois, 2, spatial_scale=(1, 0.5), levels=torch.tensor([0, 1, 0]))

    maps = leaf(2, 1, 4, 5, dtype=torch.float64), leaf(2, 1, 2, 3, dtype=torch.float64)
    assert gradcheck(pool, maps, check_forward_ad=True) and gradgradcheck(pool, maps)
    expected = torch.autograd.functional.jacobian(pool, maps)
    for jacobian in torch.func.jacrev, torch.func.jacfwd:
        assert_close(jacobian(pool, (0, 1))(*maps), expected)


def test_a_gradient_for_the_regions_is_refused():
    rois = ROIS.clone().requires_grad_()
    with pytest.raises(NotImplementedError, match=r"pass rois\.detach"):
        geomops.roi_align(leaf(2, 3, 5, 6), rois, 2).sum().backward()
    roi_align(leaf(2, 3, 5, 6), rois, 2).sum().backward()  # torchvision has none
    assert rois.grad is None


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.backends("cpu", "sim")
def test_the_gradient_has_the_type_and_layout_of_its_map(backend, layout, dtype):
    features = leaf(2, 8, 5, 6, dtype=dtype).contiguous(memory_format=layout)
    with torch.autocast("cpu"):
        out, gradient = both_ways(geomops.roi_align, features, ROIS, 2)
    assert (out.dtype, out.is_contiguous(), gradient.dtype, gradient.stride()) == (
        dtype,
        True,
        dtype,
        features.stride(),
    )


@pytest.mark.parametrize("compiler", ["aot_eager", pytest.param("inductor", marks=pytest.mark.exhaustive)])
def test_a_compiled_training_step(compiler):
    def pool(features, rois):
        return geomops.roi_align([features, features[..., ::2, ::2]], rois, 3, spatial_scale=(1, 0.5), levels=levels)

    levels, compiled = torch.tensor([1, 0, 1]), torch.compile(pool, backend=compiler, fullgraph=True)
    for features in leaf(2, 8, 5, 6), leaf(2, 8, 7, 9).contiguous(memory_format=torch.channels_last):
        assert_close(both_ways(compiled, features, ROIS), both_ways(pool, features, ROIS))
    torch.compiler.reset()


def test_lists_and_arrays_beside_tensors():
    features = leaf(2, 3, 5, 6)
    expected = geomops.roi_align(features, ROIS, 2)
    assert_close(geomops.roi_align(features, ROIS.tolist(), np.int64(2), levels=[0, 0, 0]), expected)
    assert_close(geomops.roi_align(features.detach().numpy(), ROIS, 2), expected)
    with pytest.raises(ValueError, match=r"rois on cpu, features\[0\] on meta"):
        geomops.roi_align(features.to("meta"), ROIS, 2)
