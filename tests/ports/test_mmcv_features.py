"""mmcv's operators on feature maps after `register_mmcv`, against torchvision and plain loops."""

import mmcv.ops
import pytest
import torchvision
from mmcv.ops import deform_conv2d, deform_roi_pool, modulated_deform_conv2d, roi_pool, sigmoid_focal_loss
from mmcv.ops.multi_scale_deform_attn import MultiScaleDeformableAttnFunction, multi_scale_deformable_attn_pytorch
from torch.nn.functional import conv2d, one_hot
from torch.testing import assert_close

import torch
from geomops.torch._compat import _features
from ports import feature_loops as loops
from ports.porting import unported, with_gradients

# Inside, across the border, beyond the map, larger than it, a point, inverted; and not in the order of their images.
ROIS = torch.tensor(
    [
        [1, 2.3, 1.1, 13.2, 9.7],
        [0, -5.1, -3.3, 6.2, 4.9],
        [1, 40, 40, 50, 50],
        [0, -9.3, -7.7, 30.1, 24.3],
        [1, 5.2, 5.2, 5.2, 5.2],
        [0, 12.3, 2.2, 3.1, 8.8],
        [1, 8.4, 0.3, 19.1, 8.9],
    ],
    dtype=torch.float64,
)
SHAPES, STARTS = torch.tensor([[3, 5], [2, 1]]), torch.tensor([0, 15])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=["whole", "in parts"])
def each_cut(request, monkeypatch):
    if request.param == "in parts":
        monkeypatch.setattr(_features, "_PART_ELEMENTS", 1)


def leaf(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


def assert_as(reference, function, *arguments):
    __tracebackhide__ = True
    assert_close(with_gradients(function, *arguments), with_gradients(reference, *arguments), rtol=0, atol=1e-11)


def by_torchvision(maps, offset, mask, weight, bias, stride=1, padding=0, dilation=1, *_):
    return torchvision.ops.deform_conv2d(maps, offset, weight, bias, stride, padding, dilation, mask)


@pytest.mark.parametrize(("groups", "deform_groups"), [(1, 1), (2, 1), (2, 4), (16, 16)])
@pytest.mark.parametrize(
    ("kernel", "steps"), [((3, 3), (1, 1, 1)), ((1, 1), (1, 0, 1)), ((2, 3), ((2, 1), (0, 3), (1, 2)))]
)
def test_deformable_convolutions(each_cut, kernel, steps, groups, deform_groups):
    maps, weight = leaf(3, 16, 5, 7), leaf(32, 16 // groups, *kernel)
    size, taps = conv2d(maps, weight, None, *steps, groups).shape[2:], deform_groups * kernel[0] * kernel[1]
    offset, mask, options = leaf(3, 2 * taps, *size), leaf(3, taps, *size), (*steps, groups, deform_groups)
    assert_as(by_torchvision, modulated_deform_conv2d, maps, offset, mask, weight, leaf(32), *options)
    assert_as(
        lambda x, by, w, *_: by_torchvision(x, by, None, w, None, *steps), deform_conv2d, maps, offset, weight, *options
    )


@pytest.mark.parametrize("wanted", range(5))
def test_any_one_gradient_alone(wanted):
    tensors = leaf(2, 2, 4, 4), leaf(2, 8, 3, 3), leaf(2, 4, 3, 3), leaf(3, 2, 2, 2), leaf(3)
    tensors = [tensor.requires_grad_(index == wanted) for index, tensor in enumerate(tensors)]
    assert_as(by_torchvision, modulated_deform_conv2d, *tensors)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_whole_positions_have_the_slope_of_the_cell_that_follows(dtype):
    """Training starts there. As in mmcv, and unlike torchvision, a tap at -1 has none."""
    maps, weight = torch.randn(1, 1, 50, 84, dtype=dtype), torch.ones(1, 1, 1, 1, dtype=dtype)
    offset = torch.zeros(1, 2, 52, 86, dtype=dtype, requires_grad=True)
    result = deform_conv2d(maps, offset, weight, 1, 1)
    result.sum().backward()
    framed, slopes = torch.nn.functional.pad(maps[0, 0], [1] * 4), torch.zeros_like(offset[0])
    slopes[:, 1:-1, 1:-1] = torch.stack([framed[2:, 1:-1], framed[1:-1, 2:]]) - maps[0]
    assert torch.equal(result[0, 0], framed)
    assert_close(offset.grad[0], slopes)


def test_dyheads_larger_offsets_are_read_from_the_start_of_each_image():
    def flat(maps, both, weight):
        offset, mask = (each.flatten(1)[:, : each.shape[1] * 12].view(2, -1, 3, 4) for each in both.split(18, 1))
        return by_torchvision(maps, offset, mask, weight, None, 1, 1)

    def ours(maps, both, weight):
        return modulated_deform_conv2d(maps, both[:, :18], both[:, 18:], weight, None, 1, 1)

    assert_as(flat, ours, leaf(2, 2, 3, 4), leaf(2, 27, 6, 7), leaf(2, 2, 3, 3))


@pytest.mark.parametrize("move", [torch.nan, torch.inf, -1e30])
def test_a_tap_that_is_nowhere_reads_zero(move):
    maps, offset = leaf(1, 1, 2, 2), torch.full((1, 2, 2, 2), move, dtype=torch.float64, requires_grad=True)
    result, gradients = with_gradients(deform_conv2d, maps, offset, leaf(1, 1, 1, 1))
    assert not any(each.any() for each in (result, *gradients))


def test_nothing_but_the_inputs_is_kept_for_the_backward_pass():
    tensors, saved = (leaf(4, 8, 9, 9), leaf(4, 18, 7, 7), leaf(4, 9, 7, 7), leaf(8, 8, 3, 3)), []
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: saved.append(tensor.data_ptr()), lambda _: None):
        modulated_deform_conv2d(*tensors)
    assert sorted(saved) == sorted(tensor.data_ptr() for tensor in tensors)


@pytest.mark.parametrize(("bins", "scale"), [((2, 3), 0.5), ((1, 1), 1.0), ((7, 7), 0.25)])
def test_roi_pool(each_cut, bins, scale):
    assert_as(loops.roi_pool, roi_pool, leaf(2, 3, 6, 9), ROIS, bins, scale)


def test_the_first_of_equal_values_gets_the_gradient():
    maps = torch.ones(1, 1, 3, 3, requires_grad=True)
    roi_pool(maps, torch.tensor([[0, 1, 1, 2, 2]]), 1).backward()
    assert maps.grad.flatten().tolist() == [0, 0, 0, 0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("ratio", [0, 2])
def test_deform_roi_pool(each_cut, ratio):
    assert_as(loops.deform_roi_pool, deform_roi_pool, leaf(2, 8, 6, 9), ROIS, leaf(7, 2, 2, 3), (2, 3), 0.3, ratio, 0.2)


@pytest.mark.parametrize("ratio", [0, 3])
def test_without_offsets_it_is_roi_align(ratio):
    def aligned(maps, rois, _, *options):
        return torchvision.ops.roi_align(maps, rois, *options, aligned=True)

    assert_as(aligned, deform_roi_pool, leaf(3, 2, 6, 9), ROIS[:5], None, 4, 0.5, ratio)


@pytest.mark.parametrize("rois", [ROIS[:0], torch.tensor([[0, 1, 1, torch.nan, 4], [0, -torch.inf, 1, 3, 4]])])
def test_regions_that_read_nothing_still_give_gradients(rois):
    """Training on several cards stalls for a parameter that gets none."""
    maps, offset = leaf(2, 3, 6, 9), leaf(len(rois), 2, 2, 2)
    for result, gradients in (
        with_gradients(roi_pool, maps, rois, 2),
        with_gradients(deform_roi_pool, maps, rois, offset, 2),
    ):
        assert result.shape == (len(rois), 3, 2, 2)
        assert not any(each.any() for each in (result, *gradients))


@pytest.mark.parametrize(("size", "groups", "scale"), [(3, 2, 2), (5, 1, 1), (1, 4, 3)])
@pytest.mark.parametrize("module", [mmcv.ops.CARAFE, mmcv.ops.CARAFENaive])
def test_carafe(module, size, groups, scale):
    tensors = leaf(2, 4, 2, 3), leaf(2, groups * size * size, 2 * scale, 3 * scale)
    assert_as(lambda *both: loops.carafe(*both, size, groups, scale), module(size, groups, scale), *tensors)


@pytest.mark.parametrize("bias", [True, False])
def test_masked_convolution(bias):
    layer, maps, mask = (
        mmcv.ops.MaskedConv2d(2, 3, 3, padding=1, bias=bias),
        torch.randn(1, 2, 4, 5),
        torch.randn(1, 4, 5),
    )
    result = layer(maps, mask)
    assert_close(result, conv2d(maps, layer.weight, layer.bias, padding=1) * (mask > 0))
    assert not result.requires_grad


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("gamma", "alpha"), [(2, 0.25), (0, 0.5), (0.5, 0.9)])
def test_focal_loss(gamma, alpha, weighted, reduction):
    target, weight = torch.tensor([0, 3, 2, 1, 3]), torch.tensor([2.0, 3, 5]) if weighted else None

    def reference(logits, *_):
        losses = torchvision.ops.sigmoid_focal_loss(logits, one_hot(target)[:, :3].double(), alpha, gamma)
        losses = losses * torch.tensor([[2], [1], [5], [3], [1]]) if weighted else losses
        return losses if reduction == "none" else losses.sum() / (5 if reduction == "mean" else 1)

    assert_as(reference, sigmoid_focal_loss, leaf(5, 3), target, gamma, alpha, weight, reduction)


def test_focal_loss_of_saturated_logits_and_of_no_rows():
    logits = torch.tensor([[200.0, -200], [200, -200]], requires_grad=True)
    losses = sigmoid_focal_loss(logits, torch.tensor([0, 1]), 0.5, 0.25, None, "none")
    losses.sum().backward()
    assert_close((losses, logits.grad), (torch.tensor([[0.0, 0], [150, 50]]), torch.tensor([[0, 0], [0.75, -0.25]])))
    assert sigmoid_focal_loss(logits[:0], torch.arange(0)).item() == 0


def attention_arguments():
    locations = torch.rand(2, 3, 2, 2, 2, 2, dtype=torch.float64) * 1.6 - 0.3
    return leaf(2, 17, 2, 3), SHAPES, STARTS, locations.requires_grad_(), leaf(2, 3, 2, 2, 2)


@pytest.mark.parametrize("starts", [STARTS, torch.tensor([2, 0])], ids=["in order", "swapped"])
def test_attention(each_cut, starts):
    value, shapes, _, *others = attention_arguments()
    assert_as(loops.attention, MultiScaleDeformableAttnFunction.apply, value, shapes, starts, *others)


def test_mmcvs_own_form_of_attention():
    value, shapes, _, *others = attention_arguments()
    with unported():
        expected = with_gradients(multi_scale_deformable_attn_pytorch, value, shapes, *others)
    assert_close(with_gradients(multi_scale_deformable_attn_pytorch, value, shapes, *others), expected)


HALF_CASES = {
    "deformable": lambda: (
        modulated_deform_conv2d,
        leaf(1, 2, 3, 300),
        leaf(1, 8, 2, 299),
        leaf(1, 4, 2, 299),
        leaf(2, 2, 2, 2),
        leaf(2),
    ),
    "roi_pool": lambda: (roi_pool, leaf(2, 3, 6, 9), ROIS, 2),
    "deform_roi_pool": lambda: (deform_roi_pool, leaf(2, 3, 6, 9), ROIS, leaf(7, 2, 2, 2), 2),
    "carafe": lambda: (mmcv.ops.CARAFE(3, 1, 2), leaf(1, 2, 2, 3), leaf(1, 9, 4, 6)),
    "focal": lambda: (sigmoid_focal_loss, leaf(5, 3), torch.tensor([0, 3, 2, 1, 3])),
    "attention": lambda: (MultiScaleDeformableAttnFunction.apply, *attention_arguments()),
}


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("case", HALF_CASES)
def test_half_types(case, dtype, autocast):
    """Positions are not rounded to them: at x = 300, bfloat16 has steps of two pixels."""

    def cast(value, to):
        is_leaf = getattr(value, "requires_grad", False)
        return value.detach().to(dtype).to(to).requires_grad_() if is_leaf else value

    function, *arguments = HALF_CASES[case]()
    with torch.autocast("cpu", dtype, enabled=autocast):
        result, gradients = with_gradients(function, *(cast(each, dtype) for each in arguments))
    expected, expected_gradients = with_gradients(function, *(cast(each, torch.float64) for each in arguments))
    assert result.dtype == (torch.float32 if autocast and case == "focal" else dtype)
    for ours, exact in zip((result, *gradients), (expected, *expected_gradients)):
        assert_close(ours.double(), exact, rtol=0, atol=2 * torch.finfo(dtype).eps * exact.abs().max().item())


@pytest.mark.parametrize("module", [mmcv.ops.DeformConv2dPack, mmcv.ops.ModulatedDeformConv2dPack])
def test_a_float32_layer_trains_under_autocast(module):
    layer, maps = module(2, 2, 3, padding=1), torch.randn(2, 2, 5, 5)
    with torch.autocast("cpu"):
        result = layer(maps)
    assert_close(result, layer(maps).bfloat16(), rtol=0, atol=0.05)
    result.sum().backward()
    assert all(parameter.grad.dtype == torch.float32 and parameter.grad.any() for parameter in layer.parameters())


def test_an_empty_batch():
    result, _ = with_gradients(deform_conv2d, leaf(0, 8, 4, 4), leaf(0, 2, 4, 4), leaf(3, 8, 1, 1))
    assert result.shape == (0, 3, 4, 4)


MAPS, OFFSET, WEIGHT = torch.ones(3, 4, 5, 5), torch.ones(3, 18, 3, 3), torch.ones(2, 4, 3, 3)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: deform_conv2d(MAPS[0], OFFSET, WEIGHT), ValueError, r"input must have shape \(B, C, H, W\)"),
        (lambda: deform_conv2d(MAPS[:, :3], OFFSET, WEIGHT), ValueError, "to match weight"),
        (lambda: deform_conv2d(MAPS, OFFSET, WEIGHT, 2), ValueError, r"offset must have shape \(3, 18, 2, 2\)"),
        (lambda: deform_conv2d(MAPS, OFFSET, WEIGHT, 0), ValueError, "stride must be"),
        (lambda: deform_conv2d(MAPS, OFFSET, WEIGHT, 1, 0, 3), ValueError, "too small"),
        (lambda: deform_conv2d(MAPS, OFFSET, WEIGHT, 1, 0, 1, 1, 3), ValueError, "deform_groups the 4 input"),
        (lambda: deform_conv2d(MAPS, OFFSET.int(), WEIGHT), TypeError, "offset must hold floating"),
        (lambda: deform_conv2d(MAPS, OFFSET, WEIGHT, im2col_step=2), AssertionError, "divisible by im2col_step"),
        (lambda: modulated_deform_conv2d(MAPS, OFFSET, OFFSET[:, :9, :2], WEIGHT), ValueError, "mask must have"),
        (lambda: roi_pool(MAPS, ROIS[:, 1:], 2), ValueError, r"rois must have shape \(K, 5\)"),
        (lambda: roi_pool(MAPS[:1], ROIS, 2), ValueError, "images of rois must be from 0 to 0, got 1"),
        (lambda: deform_roi_pool(MAPS, ROIS, OFFSET, 2), ValueError, r"offset must have shape \(7, 2, 2, 2\)"),
        (lambda: deform_roi_pool(MAPS, ROIS, None, 2, 1e9), ValueError, "rois are too large"),
        (lambda: mmcv.ops.CARAFE(2, 1, 1)(MAPS, MAPS), ValueError, "kernel_size must be odd"),
        (lambda: mmcv.ops.CARAFE(3, 1, 2)(MAPS, MAPS), ValueError, r"masks must have shape \(3, 9, 10, 10\)"),
        (lambda: mmcv.ops.masked_conv2d(MAPS, MAPS[:, 0], WEIGHT, None), ValueError, "padding must keep"),
        (lambda: sigmoid_focal_loss(torch.ones(1, 3), torch.tensor([4])), ValueError, "target must be from 0 to 3"),
        (
            lambda: multi_scale_deformable_attn_pytorch(leaf(2, 16, 2, 3), SHAPES, *attention_arguments()[3:]),
            ValueError,
            "16 keys",
        ),
    ],
)
def test_what_cannot_match_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
